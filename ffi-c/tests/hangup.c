// A C program dies of SIGPIPE unless it asks not to. A server that hangs up mustn't cause one.

#include "check.h"

#include <arpa/inet.h>
#include <signal.h>

static char upload[8 << 20];

// Ends its side first, so that the client's next write is to a broken pipe.
static void *hang_up(void *listener) {
    for (int peer; (peer = accept(*(int *)listener, NULL, NULL)) >= 0; close(peer)) shutdown(peer, SHUT_WR);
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
    FAILS(ragfs_fs_write(fs, "/f", upload, sizeof upload), IO, "/f");
    ragfs_fs_free(fs);
    CHECK(!shutdown(listener, SHUT_RDWR) && !pthread_join(server, NULL));
    return 0;
}
