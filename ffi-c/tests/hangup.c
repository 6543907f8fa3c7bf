// A C program dies of SIGPIPE unless it asks not to. A server that hangs up mustn't cause one.

#include "check.h"

#include <arpa/inet.h>
#include <glob.h>
#include <signal.h>

static int signalled;

// A write that races with a hangup gets the signal from the kernel. This needs no race.
static void signal_the_s3_thread(void) {
    glob_t names;
    CHECK(!glob("/proc/self/task/*/comm", 0, NULL, &names));
    for (size_t at = 0; at < names.gl_pathc; at++) {
        char name[32] = "";
        FILE *file = fopen(names.gl_pathv[at], "r");
        if (file && fgets(name, sizeof name, file) && !strcmp(name, "ragfs-s3\n")) {
            signalled += !tgkill(getpid(), atoi(names.gl_pathv[at] + strlen("/proc/self/task/")), SIGPIPE);
        }
        if (file) fclose(file);
    }
    globfree(&names);
}

static void *hang_up(void *listener) {
    for (int peer; (peer = accept(*(int *)listener, NULL, NULL)) >= 0; close(peer)) signal_the_s3_thread();
    return NULL;
}

int main(void) {
    signal(SIGPIPE, SIG_DFL);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t len = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(!bind(listener, (struct sockaddr *)&address, len) && !listen(listener, 16));
    CHECK(!getsockname(listener, (struct sockaddr *)&address, &len));
    pthread_t server;
    CHECK(!pthread_create(&server, NULL, hang_up, &listener));

    char ov_conf[256];
    snprintf(ov_conf, sizeof ov_conf,
             "{\"storage\": {\"agfs\": {\"backend\": \"s3\", \"s3\": {\"bucket\": \"test\","
             " \"endpoint\": \"http://127.0.0.1:%d\", \"access_key\": \"test\", \"secret_key\": \"test\"}}}}",
             ntohs(address.sin_port));
    ragfs_fs *fs;
    OK(ragfs_fs_open(ov_conf, NULL, &fs));
    FAILS(ragfs_fs_write(fs, "/f", "v", 1), IO, "/f");
    ragfs_fs_free(fs);
    CHECK(!shutdown(listener, SHUT_RDWR) && !pthread_join(server, NULL) && signalled > 0);
    return 0;
}
