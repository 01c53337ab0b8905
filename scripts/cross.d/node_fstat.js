// Under Node, Emscripten's fstat looks the file up by its name again, which may be another file's by then.
/* global mergeInto, LibraryManager, SYSCALLS, require */
mergeInto(LibraryManager.library, {
  __syscall_fstat64__deps: ["$SYSCALLS"],
  __syscall_fstat64: function (descriptor, status) {
    const { nfd = descriptor } = SYSCALLS.getStreamFromFD(descriptor);
    return SYSCALLS.doStat(require("fs").fstatSync, nfd, status);
  },
});
