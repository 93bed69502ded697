# RDMA_CM_TRACER: decides whether to build the tracer, which ReportEvents and
# `rdma-cmstat --events` load. It needs libbpf, and a clang that targets BPF.
AC_DEFUN([RDMA_CM_TRACER], [
AC_ARG_ENABLE([tracer],
  [AS_HELP_STRING([--enable-tracer],
    [insist on the tracer of connection events, or with --disable-tracer leave it out @<:@built if clang and libbpf are found@:>@])])
AC_ARG_VAR([BPF_CC], [the clang that compiles the tracer's BPF program])

# Before glibc 2.34 these are libraries of their own.
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])

# For BPF, clang does not look in Debian's folder of the machine's own headers.
BPF_TARGET_FLAGS="-target bpf -idirafter /usr/include/$($CC -print-multiarch 2>/dev/null)"
AC_SUBST([BPF_TARGET_FLAGS])
AS_IF([test "$enable_werror" = yes], [BPF_WERROR=-Werror])
AC_SUBST([BPF_WERROR])

tracer_lacks=
AS_IF([test "$enable_tracer" != no], [
  PKG_CHECK_MODULES([BPF], [libbpf >= 0.8], [],
    [tracer_lacks="libbpf 0.8 or later is missing: install libbpf-dev (Debian) or libbpf-devel (Fedora)"])
  AC_CHECK_PROGS([BPF_CC], [clang], [false])
  AS_IF([echo 'struct s { int i; }; int f(struct s *s) { return __builtin_preserve_field_info(s->i, 2); }' |
      $BPF_CC -target bpf -g -O2 -c -x c -o conftest.bpf - 2>&AS_MESSAGE_LOG_FD], [],
    [tracer_lacks="${tracer_lacks:+$tracer_lacks; }a clang that targets BPF is missing: install clang, or set BPF_CC"])
  rm -f conftest.bpf
  AS_IF([test -z "$tracer_lacks"], [enable_tracer=yes],
    [test "$enable_tracer" = yes], [AC_MSG_ERROR([cannot build the tracer: $tracer_lacks])],
    [enable_tracer=no])])

AC_MSG_CHECKING([whether to build the tracer])
AC_MSG_RESULT([$enable_tracer])
AM_CONDITIONAL([TRACER], [test "$enable_tracer" = yes])

AC_ARG_ENABLE([tracepoints],
  [AS_HELP_STRING([--enable-tracepoints],
    [likewise for the reader of plain tracepoints, which serves where the tracer cannot @<:@built if libtraceevent is found@:>@])])
AS_IF([test "$enable_tracepoints" != no],
  [PKG_CHECK_MODULES([TRACEEVENT], [libtraceevent >= 1.1], [enable_tracepoints=yes],
    [AS_IF([test "$enable_tracepoints" = yes],
      [AC_MSG_ERROR([libtraceevent is missing: install libtraceevent-dev (Debian) or libtraceevent-devel (Fedora)])])
     enable_tracepoints=no])])
AC_MSG_CHECKING([whether to build the reader of plain tracepoints])
AC_MSG_RESULT([$enable_tracepoints])
AM_CONDITIONAL([TRACEPOINTS], [test "$enable_tracepoints" = yes])

AS_IF([test -n "$tracer_lacks" && test "$enable_tracepoints" = no],
  [AC_MSG_WARN([ReportEvents and rdma-cmstat --events will not work: $tracer_lacks])])
])
