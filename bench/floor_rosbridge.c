/*
 * A bare client of the rosbridge at argv[1].
 *
 *   REQUEST EXPECTED [FAREWELL]  sends REQUEST, and gives the seconds until a whole message has
 *                                come that holds EXPECTED near its start; then sends FAREWELL
 */
#include "program.h"

#include <curl/curl.h>
#include <poll.h>

enum { PATIENCE_MS = 10000 };

static void send_text(CURL *curl, const char *text)
{
    size_t sent = 0;
    CURLcode code = curl_ws_send(curl, text, strlen(text), &sent, 0, CURLWS_TEXT);
    require(code == CURLE_OK && sent == strlen(text), "send");
}

static void await_message(CURL *curl, struct pollfd *socket, const char *expected)
{
    static char piece[1 << 16];
    for (bool found = false;;) {
        size_t size = 0;
        const struct curl_ws_frame *frame = NULL;
        CURLcode code = curl_ws_recv(curl, piece, sizeof piece - 1, &size, &frame);
        if (code == CURLE_AGAIN) {
            require(poll(socket, 1, PATIENCE_MS) > 0, "hear anything");
            continue;
        }
        require(code == CURLE_OK, "receive");
        piece[size] = '\0';
        found = found || strstr(piece, expected);
        if (found && !frame->bytesleft)
            return;
    }
}

int main(int argc, char **argv)
{
    CURL *curl = curl_easy_init();
    struct pollfd socket = {.events = POLLIN};
    require(argc == 2 && curl, "run without a URL");
    curl_easy_setopt(curl, CURLOPT_URL, argv[1]);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_CONNECT_ONLY, 2L);
    require(curl_easy_perform(curl) == CURLE_OK, "connect");
    curl_easy_getinfo(curl, CURLINFO_ACTIVESOCKET, &socket.fd);
    for (const char *words[WORDS_MAX]; read_words(words);) {
        double start = seconds_now();
        send_text(curl, words[0]);
        await_message(curl, &socket, words[1]);
        double elapsed = seconds_now() - start;
        if (*words[2])
            send_text(curl, words[2]);
        answer(elapsed);
    }
    curl_easy_cleanup(curl);
    return 0;
}
