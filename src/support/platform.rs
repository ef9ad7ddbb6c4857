//! Everything that differs between Linux, macOS and Windows.

use std::path::PathBuf;
use std::process::{Command, ExitStatus};

pub const INSTALL_VULKAN: &str = if cfg!(windows) {
    "install your GPU's current driver, which includes the Vulkan loader"
} else if cfg!(target_os = "macos") {
    "install the loader and MoltenVK: `brew install vulkan-loader molten-vk`"
} else {
    "install the loader and a driver: `apt install libvulkan1 mesa-vulkan-drivers`, `dnf install vulkan-loader \
     mesa-vulkan-drivers` or your GPU vendor's package"
};

/// Where the Vulkan loader may be if the system's own search does not find it, as on macOS it mostly does not.
pub fn other_vulkan_loaders(system: &str, sdk: Option<PathBuf>) -> Vec<PathBuf> {
    let (name, folders): (&str, &[&str]) = match system {
        // Homebrew on Apple's processors and on Intel's, and MacPorts.
        "macos" => ("libvulkan.1.dylib", &["/opt/homebrew/lib", "/usr/local/lib", "/opt/local/lib"]),
        "windows" => return Vec::new(),
        _ => ("libvulkan.so.1", &[]),
    };
    let folders = sdk.map(|sdk| sdk.join("lib")).into_iter().chain(folders.iter().map(PathBuf::from));
    folders.map(|folder| folder.join(name)).collect()
}

/// Keeps the terminal's Ctrl-C from a child, so that its parent decides how it ends.
pub fn shield_from_ctrl_c(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    {
        const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
        std::os::windows::process::CommandExt::creation_flags(command, CREATE_NEW_PROCESS_GROUP);
    }
}

/// Runs a program that decides for itself what a signal means, and outlives it.
#[cfg(unix)]
pub fn run_in_foreground(command: &mut Command) -> std::io::Result<ExitStatus> {
    use rustix::process::{Pid, Signal, kill_process};
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    use signal_hook::iterator::{SignalsInfo, exfiltrator::WithOrigin};

    let mut signals = SignalsInfo::<WithOrigin>::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        // What the terminal sends reaches the program by itself. What a process sends may not.
        for sent in signals.wait().filter(|origin| origin.signal != SIGCHLD && origin.process.is_some()) {
            if let Some(signal) = Signal::from_named_raw(sent.signal) {
                let _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}

#[cfg(not(unix))]
pub fn run_in_foreground(command: &mut Command) -> std::io::Result<ExitStatus> {
    let _ = ctrlc::set_handler(|| {});
    command.status()
}

/// A program's status, or 128 more than the signal that ended it.
pub fn as_in_a_shell(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(u8::MAX)
}

pub fn cause_of_death(status: ExitStatus) -> String {
    #[cfg(unix)]
    match std::os::unix::process::ExitStatusExt::signal(&status) {
        Some(libc::SIGSEGV | libc::SIGBUS) => return "a segmentation fault".into(),
        Some(libc::SIGKILL) => return "SIGKILL, which the system sends when memory runs out".into(),
        _ => {}
    }
    #[cfg(windows)]
    if status.code() == Some(0xC000_0005_u32 as i32) {
        return "an access violation".into();
    }
    status.to_string()
}

/// Whether a signal from outside ended the process: a user's, a scheduler's, or the system's when memory runs out.
pub fn was_killed(status: ExitStatus) -> bool {
    #[cfg(unix)]
    let signal = std::os::unix::process::ExitStatusExt::signal(&status);
    #[cfg(unix)]
    return matches!(signal, Some(libc::SIGKILL | libc::SIGTERM | libc::SIGHUP | libc::SIGINT | libc::SIGXFSZ));
    #[cfg(not(unix))]
    false
}

/// One folder for every user and job on this host. `TMPDIR` will not do: schedulers set it per job.
pub fn host_wide_folder() -> PathBuf {
    match std::env::var_os("ProgramData") {
        Some(folder) if cfg!(windows) => folder.into(),
        _ if cfg!(unix) => "/tmp".into(),
        _ => std::env::temp_dir(),
    }
}

/// This program, even if its file was replaced by a new build while it runs.
pub fn own_executable() -> std::io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    Ok(if cfg!(target_os = "linux") && !path.exists() { "/proc/self/exe".into() } else { path })
}

#[test]
fn on_macos_the_loader_is_sought_in_the_sdk_and_then_in_homebrew() {
    let found = other_vulkan_loaders("macos", Some("/sdk".into()));
    assert_eq!(found[..2], ["/sdk/lib/libvulkan.1.dylib", "/opt/homebrew/lib/libvulkan.1.dylib"].map(PathBuf::from));
    assert_eq!(other_vulkan_loaders("linux", Some("/sdk".into())), [PathBuf::from("/sdk/lib/libvulkan.so.1")]);
}
