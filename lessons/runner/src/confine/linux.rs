//! Landlock says which files a process can reach, and seccomp which system calls it can make.
//!
//! Both bind a thread and all that it starts. So a thread that lives only to start the process
//! takes them on, and no code has to run between `fork` and `exec`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::{env, panic, thread};

use anyhow::{Context, Result};
use landlock::{
    ABI, Access as _, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
    path_beneath_rules,
};
use rlimit::Resource;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::Access;

/// An older kernel enforces what it knows of this version, and one without Landlock nothing.
const LANDLOCK: ABI = ABI::V6;
const MAX_FILE_BYTES: u64 = 1 << 30;

/// The check cannot do without seccomp. The compiler can do without Landlock: see `foreign.rs`.
pub fn ensure_possible() -> Result<()> {
    on_a_new_thread(forbid_calls).context("this system does not allow seccomp")
}

pub fn spawn(command: &mut Command, access: &Access) -> Result<Child> {
    on_a_new_thread(|| {
        forbid_files(access)?;
        forbid_calls()?;
        Ok(command.spawn()?)
    })
}

/// A check waits for its input, so none of a student's code runs before the limits hold.
pub fn limit(child: &Child, seconds: u32, memory_mib: u32) -> Result<()> {
    for (resource, wanted) in [
        (Resource::CORE, 0),
        (Resource::CPU, seconds.into()),
        (Resource::DATA, u64::from(memory_mib) << 20),
        (Resource::FSIZE, MAX_FILE_BYTES),
    ] {
        let (_, hard) = resource.get()?;
        rlimit::prlimit(child.id().try_into()?, resource, Some((wanted.min(hard), hard)), None)?;
    }
    Ok(())
}

fn on_a_new_thread<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| scope.spawn(work).join().unwrap_or_else(|it| panic::resume_unwind(it)))
}

fn forbid_files(&Access { toolchain, folder, may_write }: &Access) -> Result<()> {
    let (read, all) = (AccessFs::from_read(LANDLOCK), AccessFs::from_all(LANDLOCK));
    let of_the_system = system_folders().filter(|folder| !toolchain.root.starts_with(folder));
    Ruleset::default()
        .handle_access(all)?
        .handle_access(AccessNet::from_all(LANDLOCK))?
        .scope(Scope::from_all(LANDLOCK))?
        .create()?
        .add_rules(path_beneath_rules(of_the_system.chain(toolchain.readable()), read))?
        // The libraries lie among other builds, those of the solutions too.
        .add_rules(path_beneath_rules(toolchain.library_folders(), AccessFs::ReadDir))?
        .add_rules(path_beneath_rules([folder], if may_write { all } else { read }))?
        .add_rules(path_beneath_rules(["/dev/null"], all))?
        .restrict_self()?;
    Ok(())
}

/// Where the linker may be, with its parts, and the C library.
fn system_folders() -> impl Iterator<Item = PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let programs = env::split_paths(&path).chain(["/bin", "/usr/bin"].map(PathBuf::from));
    let programs = Vec::from_iter(programs.filter(|folder| folder.is_absolute()));
    let sysroot = format!("../{}-conda-linux-gnu", env::consts::ARCH);
    let parts = [".", "../lib", "../lib64", "../libexec", &sysroot];
    let beside = Vec::from_iter(programs.iter().flat_map(|it| parts.map(|part| it.join(part))));
    let fixed = ["/lib", "/lib64", "/etc/ld.so.cache", "/nix/store"].map(PathBuf::from);
    beside.into_iter().chain(fixed).filter_map(|path| path.canonicalize().ok())
}

/// The ways to the network and into other processes. The compiler needs most other calls.
fn forbid_calls() -> Result<()> {
    let calls = [
        libc::SYS_socket,
        libc::SYS_io_uring_setup,
        libc::SYS_ptrace,
        libc::SYS_process_vm_readv,
        libc::SYS_process_vm_writev,
    ];
    let calls = BTreeMap::from(calls.map(|call| (call, Vec::new())));
    let denied = SeccompAction::Errno(libc::EACCES as u32);
    let filter =
        SeccompFilter::new(calls, SeccompAction::Allow, denied, env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
