#pragma once

// Where switch.S finds the fields of the Thread, from GS. thread.h checks them.

#define THREAD_START (-0x4000)
#define THREAD_REGISTERS THREAD_START
#define THREAD_FLAGS (THREAD_START + 128)
#define THREAD_SWITCHED (THREAD_START + 184)
#define THREAD_HOST (THREAD_START + 144)
#define THREAD_SELF (THREAD_START + 152)
#define THREAD_STACK (THREAD_START + 160)
#define THREAD_HELPER_RETURN (THREAD_START + 168)
#define THREAD_EXIT (THREAD_START + 176)
#define THREAD_HAS_SIGNAL (THREAD_START + 180)

// What a system call returns through the gate if a signal came first, or if the kernel wants it
// run again after the handler. They are among the kernel's internal error numbers.
#define SYSCALL_NOT_RUN (-513)
#define SYSCALL_RESTARTS (-512)
