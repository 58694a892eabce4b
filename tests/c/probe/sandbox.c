/*
 * Seccomp filters, as sshd and systemd's services have them.
 *
 *   allow CALL...   any other system call kills the probe, but for those it needs to answer
 *   deny CALL...    these fail with EACCES
 */

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "probe.h"

#ifndef SYS_newfstatat
#define SYS_newfstatat SYS_fstatat64
#endif
#ifdef SYS_mmap2
#undef SYS_mmap
#define SYS_mmap SYS_mmap2
#endif

static struct sock_filter program[64];
static unsigned short program_len;

static void emit(unsigned short code, unsigned operand, unsigned char skip_unless_equal)
{
    REQUIRE(program_len < COUNT(program));
    program[program_len++] = (struct sock_filter){code, 0, skip_unless_equal, operand};
}

static void rule(unsigned call, unsigned action)
{
    emit(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr), 0);
    emit(BPF_JMP | BPF_JEQ | BPF_K, call, 1);
    emit(BPF_RET | BPF_K, action, 0);
}

static void allow_on_descriptor(unsigned call, unsigned descriptor)
{
    unsigned low_half = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0;
    emit(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr), 0);
    emit(BPF_JMP | BPF_JEQ | BPF_K, call, 3);
    emit(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + low_half, 0);
    emit(BPF_JMP | BPF_JEQ | BPF_K, descriptor, 1);
    emit(BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0);
}

static unsigned take_call(const char **line)
{
#define CALL(name) if (take_word(line, #name)) return SYS_##name;
    CALL(openat) CALL(newfstatat) CALL(close) CALL(mmap) CALL(munmap) CALL(geteuid)
    REQUIRE(!"a known system call");
}

static void install(const char *calls, unsigned action, unsigned otherwise)
{
    program_len = 0;
    allow_on_descriptor(SYS_read, 0);
    allow_on_descriptor(SYS_write, 1);
    rule(SYS_exit_group, SECCOMP_RET_ALLOW);
    while (*calls)
        rule(take_call(&calls), action);
    emit(BPF_RET | BPF_K, otherwise, 0);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    struct sock_fprog filter = {program_len, program};
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

bool sandbox_command(const char *line)
{
    if (take_word(&line, "allow"))
        install(line, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL);
    else if (take_word(&line, "deny"))
        install(line, SECCOMP_RET_ERRNO | EACCES, SECCOMP_RET_ALLOW);
    else
        return false;
    return true;
}
