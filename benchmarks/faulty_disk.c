/* Preloaded into the daemon to make its log's disk misbehave. FAULTY_DISK names a folder.
 *
 * Each sync copies the file into that folder, so that the copies are what a power cut would leave.
 * While a file named "full" is there, writes fail with ENOSPC; while one named "slow" is, syncs hang. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

static const char *log_file(int descriptor) {
    char link[64], path[4096] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    const char *name = readlink(link, path, sizeof path - 1) > 0 ? strrchr(path, '/') : NULL;
    return !name ? NULL : !strcmp(name, "/audit.db") ? "audit.db" : !strcmp(name, "/audit.db-wal") ? "audit.db-wal" : NULL;
}

static char *in_folder(char *path, const char *name) {
    snprintf(path, 4096, "%s/%s", getenv("FAULTY_DISK"), name);
    return path;
}

static int keep_copy(int descriptor) {
    char partial[4096], path[4096];
    const char *name = log_file(descriptor);
    if (!name) return 0;
    while (!access(in_folder(path, "slow"), F_OK)) usleep(10000);
    int copy = open(in_folder(partial, "partial"), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    off_t offset = 0;
    while (sendfile(copy, descriptor, &offset, 1 << 30) > 0) {}
    close(copy);
    return rename(partial, in_folder(path, name));
}

int fsync(int descriptor) { return keep_copy(descriptor); }
int fdatasync(int descriptor) { return keep_copy(descriptor); }

ssize_t pwrite64(int descriptor, const void *bytes, size_t count, off64_t offset) {
    char path[4096];
    if (!access(in_folder(path, "full"), F_OK) && log_file(descriptor)) return errno = ENOSPC, -1;
    return ((ssize_t(*)(int, const void *, size_t, off64_t))dlsym(RTLD_NEXT, "pwrite64"))(descriptor, bytes, count, offset);
}
