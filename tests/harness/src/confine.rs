//! Has the kernel keep the learner's code inside its process, with a seccomp filter.
//!
//! The filter lists the system calls that computing needs, and every other fails. So the code can
//! open no file or socket and start no program, also in a container that lacks Landlock.

use std::collections::BTreeMap;
use std::env::consts::ARCH;

use seccompiler::SeccompAction::{Allow, Errno};
use seccompiler::SeccompCmpOp::{Eq, Le, MaskedEq};
use seccompiler::{
    BpfProgram, Error, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule, apply_filter,
};

/// For memory, threads, signals to itself, the clock and chance.
const ALLOWED: &[libc::c_long] = &[
    libc::SYS_brk,
    libc::SYS_clock_gettime,
    libc::SYS_clock_nanosleep,
    libc::SYS_clone3,
    libc::SYS_exit,
    libc::SYS_exit_group,
    libc::SYS_futex,
    libc::SYS_getpid,
    libc::SYS_getrandom,
    libc::SYS_gettid,
    libc::SYS_madvise,
    libc::SYS_mprotect,
    libc::SYS_mremap,
    libc::SYS_munmap,
    libc::SYS_nanosleep,
    libc::SYS_restart_syscall,
    libc::SYS_rseq,
    libc::SYS_rt_sigaction,
    libc::SYS_rt_sigprocmask,
    libc::SYS_rt_sigreturn,
    libc::SYS_sched_getaffinity,
    libc::SYS_sched_yield,
    libc::SYS_set_robust_list,
    libc::SYS_sigaltstack,
];

/// It holds for this thread and for those that it starts, and cannot be undone.
pub(crate) fn this_process() -> Result<(), Error> {
    let flag = |flag: libc::c_int| (MaskedEq(flag as u64), flag as u64);
    let mut allowed = BTreeMap::from_iter(ALLOWED.iter().map(|&call| (call, Vec::new())));
    for (call, argument, (comparison, value)) in [
        // Only the three standard streams, even if the process has inherited other open files.
        (libc::SYS_read, 0, (Eq, 0)),
        (libc::SYS_write, 0, (Le, 2)),
        (libc::SYS_writev, 0, (Le, 2)),
        (libc::SYS_mmap, 3, flag(libc::MAP_ANONYMOUS)),
        (libc::SYS_clone, 0, flag(libc::CLONE_THREAD)),
        (libc::SYS_tgkill, 0, (Eq, std::process::id().into())),
    ] {
        let condition =
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value)?;
        allowed.insert(call, vec![SeccompRule::new(vec![condition])?]);
    }
    // A filter cannot read the flags of `clone3`. If that seems to be missing, libc calls `clone`.
    let missing = BTreeMap::from([(libc::SYS_clone3, Vec::new())]);
    for filter in [
        SeccompFilter::new(missing, Allow, Errno(libc::ENOSYS as u32), ARCH.try_into()?)?,
        SeccompFilter::new(allowed, Errno(libc::EACCES as u32), Allow, ARCH.try_into()?)?,
    ] {
        apply_filter(&BpfProgram::try_from(filter)?)?;
    }
    Ok(())
}
