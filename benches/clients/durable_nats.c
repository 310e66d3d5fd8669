/* NATS JetStream's side of the workload `durable`: a stream in files, and a durable consumer. */
#include <nats/nats.h>

#include "durable.h"

#define CHECK(call)                                                    \
    do {                                                               \
        natsStatus status = (call);                                    \
        if (status != NATS_OK) fail(#call, natsStatus_GetText(status)); \
    } while (0)

static jsCtx *publisher;

static void on_refusal(jsCtx *context, jsPubAckErr *error, void *unused) {
    (void)context, (void)unused;
    fail("a message was refused", error->ErrText);
}

static void on_message(natsConnection *connection, natsSubscription *subscription, natsMsg *message,
                       void *unused) {
    (void)connection, (void)subscription, (void)unused;
    /* One acknowledgement stands for all before it. */
    if (take(natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message)) % BATCH == 0) {
        CHECK(natsMsg_Ack(message, NULL));
    }
    natsMsg_Destroy(message);
}

static void start(const char *url, long window) {
    natsConnection *publishing, *subscribing;
    natsOptions *connection;
    natsSubscription *subscription;
    jsCtx *subscriber;
    jsOptions options;
    jsStreamConfig stream;
    jsSubOptions consumer;

    CHECK(natsOptions_Create(&connection));
    CHECK(natsOptions_SetURL(connection, url));
    CHECK(natsConnection_Connect(&subscribing, connection));
    CHECK(natsOptions_SetSendAsap(connection, window == 1));
    CHECK(natsConnection_Connect(&publishing, connection));
    CHECK(jsOptions_Init(&options));
    options.PublishAsync.ErrHandler = on_refusal;
    CHECK(natsConnection_JetStream(&publisher, publishing, &options));
    CHECK(natsConnection_JetStream(&subscriber, subscribing, NULL));

    CHECK(jsStreamConfig_Init(&stream));
    stream.Name = "readings";
    stream.Storage = js_FileStorage;
    CHECK(js_AddStream(NULL, publisher, &stream, NULL, NULL));

    CHECK(jsSubOptions_Init(&consumer));
    consumer.Config.Durable = "bench";
    consumer.Config.AckPolicy = js_AckAll;
    consumer.Config.MaxAckPending = 20 * BATCH;
    consumer.ManualAck = true;
    CHECK(js_Subscribe(&subscription, subscriber, "readings", on_message, NULL, NULL, &consumer, NULL));
}

static void send_payload(const void *payload) {
    CHECK(js_PublishAsync(publisher, "readings", payload, PAYLOAD_BYTES, NULL));
}

static void wait_until_safe(void) { CHECK(js_PublishAsyncComplete(publisher, NULL)); }
