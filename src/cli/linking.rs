//! Doing without two shared libraries. Loading each takes a thirtieth of a small job.
#![expect(unsafe_code, reason = "these speak to the linker")]

// The unwinder, as `-static-libgcc` links it.
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle")]
unsafe extern "C" {}

/// The progress bar's estimate is all else that would need C's maths library.
// SAFETY: It has the signature and the meaning of C's function of this name.
#[unsafe(no_mangle)]
extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    libm::pow(base, exponent)
}
