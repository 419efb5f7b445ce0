//! Telling whether any process can still write to a file.
//!
//! The runtime's own lock does not tell: a process that waits for it has the file open already,
//! and one in continuous mode has let go of it. Linux grants a read lease only on a file that no
//! process has open or mapped for writing, which is just the question.

use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Writers {
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux can tell"))]
    None,
    Some,
    /// The system cannot say, or not of a file that another user owns.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
enum FileSystem {
    Local,
    /// As in most containers. A mapping holds the file beneath, so a lease does not see it.
    Overlay,
    /// Other machines may have the file open, for all that this one knows.
    Other,
}

/// Answers for the files in one directory.
#[derive(Debug)]
pub(super) struct Detector {
    file_system: FileSystem,
}

/// The answers at about one moment.
pub(super) struct Look {
    file_system: FileSystem,
    /// Listed only once it is needed, because that reads the maps of every process.
    mapped: Option<Vec<PathBuf>>,
}

impl Detector {
    pub fn new(directory: &Path) -> Self {
        Self { file_system: system::file_system_of(directory) }
    }

    pub fn is_reliable(&self) -> bool {
        self.file_system != FileSystem::Other
    }

    pub fn look(&self) -> Look {
        Look { file_system: self.file_system, mapped: None }
    }
}

impl Look {
    pub fn writers_of(&mut self, path: &Path) -> Writers {
        match self.file_system {
            FileSystem::Local => system::try_lease(path),
            FileSystem::Overlay => match system::try_lease(path) {
                Writers::None if self.is_mapped(path) => Writers::Some,
                writers => writers,
            },
            FileSystem::Other => Writers::Unknown,
        }
    }

    fn is_mapped(&mut self, path: &Path) -> bool {
        let mapped = self.mapped.get_or_insert_with(system::files_mapped_for_writing);
        mapped.iter().any(|mapped| mapped.file_name() == path.file_name())
    }
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library has no leases and no statfs")]
mod system {
    use std::fs::{self, File};
    use std::io;
    use std::mem::MaybeUninit;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use bstr::ByteSlice;

    use super::{FileSystem, Writers};

    /// The magic numbers of ext2 to ext4, XFS, Btrfs, tmpfs, F2FS, ZFS and bcachefs.
    const LOCAL: [u32; 7] =
        [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0xf2f5_2010, 0x2fc1_2fc1, 0xca45_1a4e];
    const OVERLAY: u32 = 0x794c_7630;
    const F_SETSIG: libc::c_int = 10;

    pub fn file_system_of(directory: &Path) -> FileSystem {
        let Ok(directory) = File::open(directory) else { return FileSystem::Other };
        let mut status = MaybeUninit::<libc::statfs>::uninit();
        // SAFETY: The descriptor is open, and `status` has room for the answer.
        if unsafe { libc::fstatfs(directory.as_raw_fd(), status.as_mut_ptr()) } != 0 {
            return FileSystem::Other;
        }
        // SAFETY: The call has succeeded, and so has filled it.
        let status = unsafe { status.assume_init() };
        match status.f_type as u32 {
            OVERLAY => FileSystem::Overlay,
            magic if LOCAL.contains(&magic) => FileSystem::Local,
            _ => FileSystem::Other,
        }
    }

    pub fn try_lease(path: &Path) -> Writers {
        let Ok(file) = File::open(path) else { return Writers::Unknown };
        // SAFETY: The descriptor is open, and these commands take plain numbers.
        let control = |command, argument: libc::c_int| unsafe {
            libc::fcntl(file.as_raw_fd(), command, argument) == 0
        };
        // If a process opens the file during the lease, the kernel signals its holder. The usual
        // signal would end this process, while SIGURG is ignored. Closing the file ends the lease.
        if control(F_SETSIG, libc::SIGURG) && control(libc::F_SETLEASE, libc::F_RDLCK) {
            Writers::None
        } else if io::Error::last_os_error().kind() == io::ErrorKind::WouldBlock {
            Writers::Some
        } else {
            Writers::Unknown
        }
    }

    /// As far as this process may see.
    pub fn files_mapped_for_writing() -> Vec<PathBuf> {
        let Ok(processes) = fs::read_dir("/proc") else { return Vec::new() };
        let mut files = Vec::new();
        for process in processes.flatten() {
            if let Ok(maps) = fs::read(process.path().join("maps")) {
                files.extend(maps.lines().filter_map(file_if_writable));
            }
        }
        files
    }

    /// A mapping is a line of `addresses permissions offset device inode path`.
    fn file_if_writable(mapping: &[u8]) -> Option<PathBuf> {
        let permissions = mapping.split_str(" ").nth(1)?;
        if permissions != b"rw-s" {
            return None;
        }
        let path = &mapping[mapping.find_byte(b'/')?..];
        Some(path.to_path_lossy().into_owned())
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::path::{Path, PathBuf};

    use super::{FileSystem, Writers};

    pub fn file_system_of(_: &Path) -> FileSystem {
        FileSystem::Other
    }

    pub fn try_lease(_: &Path) -> Writers {
        Writers::Unknown
    }

    pub fn files_mapped_for_writing() -> Vec<PathBuf> {
        Vec::new()
    }
}
