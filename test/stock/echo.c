// An echo server and its clients, which use UCP as UCXX and NIXL do: they handle the failure of
// peers, send active messages with a header and the reply flag, and sleep whenever they wait.
//   echo serve SERVER | sleep SERVER | survive VICTIM SERVER | abandon SERVER
// A server is either IPV4:PORT, for UCX's connection manager, or a file for its worker's address.
#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucp/api/ucp.h>
#include <unistd.h>

enum { kToServer, kToClient };
enum { kLarge = 8 << 20, kMostInFlight = 600 };

// The header of a message to the server.
enum Command { kEcho, kEchoLate, kGiveKey, kStop, kDie };

struct Message {
  ucp_ep_h sender;
  enum Command command;
  size_t size;
  char data[];
};

struct Window {
  char* start;
  char key[1024];
};

struct Peer {
  ucp_ep_h endpoint;
  int failures;
  uint64_t window;
  ucp_rkey_h key;
};

static ucp_context_h context;
static ucp_worker_h worker;
static long turns;  // Of the loop that waits.
static struct Message* inbox[kMostInFlight];
static size_t arrived, taken;

static void expect(int holds, const char* what) {
  if (holds) return;
  fprintf(stderr, "%s failed\n", what);
  _Exit(1);
}

// The poll has no time limit, so an event that is lost hangs the program.
static void progress_or_sleep(void) {
  struct pollfd events = {.events = POLLIN};
  ++turns;
  if (ucp_worker_progress(worker) != 0) return;
  const ucs_status_t status = ucp_worker_arm(worker);
  if (status == UCS_ERR_BUSY) return;
  expect(status == UCS_OK && ucp_worker_get_efd(worker, &events.fd) == UCS_OK, "arming");
  poll(&events, 1, -1);
}

static ucs_status_t finish(void* request) {
  if (!UCS_PTR_IS_PTR(request)) return UCS_PTR_STATUS(request);
  ucs_status_t status = UCS_OK;
  while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) progress_or_sleep();
  ucp_request_free(request);
  return status;
}

static void on_data(void* request, ucs_status_t status, size_t size, void* message) {
  if (status == UCS_OK) inbox[arrived++ % kMostInFlight] = message;
  ucp_request_free(request);
}

static ucs_status_t on_message(void* unused, const void* header, size_t header_size, void* data,
                               size_t size, const ucp_am_recv_param_t* parameters) {
  struct Message* const message = malloc(sizeof *message + size);
  expect(message != NULL && header_size == sizeof message->command, "the header");
  expect((parameters->recv_attr & UCP_AM_RECV_ATTR_FIELD_REPLY_EP) != 0, "the reply flag");
  *message = (struct Message){.sender = parameters->reply_ep, .size = size};
  memcpy(&message->command, header, header_size);
  if ((parameters->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) == 0) {
    memcpy(message->data, data, size);
    inbox[arrived++ % kMostInFlight] = message;
    return UCS_OK;
  }
  const ucp_request_param_t then = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK |
                                                    UCP_OP_ATTR_FIELD_USER_DATA |
                                                    UCP_OP_ATTR_FLAG_NO_IMM_CMPL,
                                    .cb.recv_am = on_data,
                                    .user_data = message};
  expect(UCS_PTR_IS_PTR(ucp_am_recv_data_nbx(worker, data, message->data, size, &then)),
         "receiving");
  return UCS_INPROGRESS;
}

static struct Message* receive(void) {
  while (taken == arrived) progress_or_sleep();
  return inbox[taken++ % kMostInFlight];
}

static void* post(ucp_ep_h to, unsigned id, enum Command command, const void* data, size_t size) {
  static const enum Command kHeaders[] = {kEcho, kEchoLate, kGiveKey, kStop, kDie};
  const ucp_request_param_t reply = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                     .flags = UCP_AM_SEND_FLAG_REPLY};
  return ucp_am_send_nbx(to, id, &kHeaders[command], sizeof command, data, size, &reply);
}

static void open_worker(unsigned id) {
  const ucp_params_t wanted = {
      .field_mask = UCP_PARAM_FIELD_FEATURES,
      .features = UCP_FEATURE_TAG | UCP_FEATURE_AM | UCP_FEATURE_RMA | UCP_FEATURE_WAKEUP};
  const ucp_worker_params_t plain = {0};
  const ucp_am_handler_param_t handler = {
      .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB,
      .id = id,
      .cb = on_message};
  expect(ucp_init(&wanted, NULL, &context) == UCS_OK, "ucp_init");
  expect(ucp_worker_create(context, &plain, &worker) == UCS_OK, "ucp_worker_create");
  expect(ucp_worker_set_am_recv_handler(worker, &handler) == UCS_OK, "setting the handler");
}

static void on_failure(void* peer, ucp_ep_h endpoint, ucs_status_t status) {
  ++((struct Peer*)peer)->failures;
}

static void open_endpoint(struct Peer* peer, ucp_ep_params_t to) {
  to.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
  to.err_mode = UCP_ERR_HANDLING_MODE_PEER;
  to.err_handler = (ucp_err_handler_t){on_failure, peer};
  expect(ucp_ep_create(worker, &to, &peer->endpoint) == UCS_OK, "ucp_ep_create");
}

static int parse_socket(const char* server, struct sockaddr_in* address) {
  char host[16];
  const char* const colon = strchr(server, ':');
  if (colon == NULL) return 0;
  snprintf(host, sizeof host, "%.*s", (int)(colon - server), server);
  *address = (struct sockaddr_in){AF_INET, htons((uint16_t)strtol(colon + 1, NULL, 10))};
  return inet_pton(AF_INET, host, &address->sin_addr);
}

static char* map(size_t size) {
  char* const start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  expect(start != MAP_FAILED, "mmap");
  for (size_t i = 0; i < size; ++i) start[i] = (char)(i % 251);
  return start;
}

static void on_client(ucp_conn_request_h request, void* unused) {
  static struct Peer latest;
  open_endpoint(&latest, (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_CONN_REQUEST,
                                           .conn_request = request});
}

// Makes the file `server` either way, which shows that clients may come.
static void publish(const char* server) {
  struct sockaddr_in socket;
  ucp_address_t* address = NULL;
  size_t size = 0;
  if (parse_socket(server, &socket)) {
    const ucp_listener_params_t at = {
        .field_mask = UCP_LISTENER_PARAM_FIELD_SOCK_ADDR | UCP_LISTENER_PARAM_FIELD_CONN_HANDLER,
        .sockaddr = {(struct sockaddr*)&socket, sizeof socket},
        .conn_handler.cb = on_client};
    ucp_listener_h listener = NULL;
    expect(ucp_listener_create(worker, &at, &listener) == UCS_OK, "ucp_listener_create");
  }
  expect(ucp_worker_get_address(worker, &address, &size) == UCS_OK, "getting the address");
  FILE* const file = fopen(server, "w");
  expect(file != NULL && fwrite(address, size, 1, file) == 1 && fclose(file) == 0, "publishing");
}

static void open_window(struct Window* window) {
  const ucp_mem_map_params_t region = {
      .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
      .address = window->start = map(kLarge),
      .length = kLarge};
  ucp_mem_h registration = NULL;
  void* key = NULL;
  size_t size = 0;
  expect(ucp_mem_map(context, &region, &registration) == UCS_OK, "ucp_mem_map");
  expect(ucp_rkey_pack(context, registration, &key, &size) == UCS_OK && size <= sizeof window->key,
         "ucp_rkey_pack");
  memcpy(window->key, key, size);
}

static void serve(const char* server) {
  static struct Window window;
  open_window(&window);
  publish(server);
  for (;;) {
    struct Message* const message = receive();
    const int gives_key = message->command == kGiveKey;
    if (message->command == kEchoLate) sleep(1);
    if (message->command == kStop || message->command == kDie) {
      raise(message->command == kStop ? SIGSTOP : SIGKILL);
    } else {
      finish(post(message->sender, kToClient, kEcho, gives_key ? (void*)&window : message->data,
                  gives_key ? sizeof window : message->size));
    }
    free(message);
  }
}

static void tell(const struct Peer* peer, enum Command command) {
  expect(finish(post(peer->endpoint, kToServer, command, NULL, 0)) == UCS_OK, "a command");
}

static void connect_to(struct Peer* peer, const char* server) {
  static char address[1 << 16];
  struct sockaddr_in socket;
  if (parse_socket(server, &socket)) {
    open_endpoint(peer, (ucp_ep_params_t){
                            .field_mask = UCP_EP_PARAM_FIELD_SOCK_ADDR | UCP_EP_PARAM_FIELD_FLAGS,
                            .flags = UCP_EP_PARAMS_FLAGS_CLIENT_SERVER,
                            .sockaddr = {(struct sockaddr*)&socket, sizeof socket}});
  } else {
    FILE* const file = fopen(server, "r");
    expect(file != NULL && fread(address, 1, sizeof address, file) != 0 && fclose(file) == 0,
           "reading the address");
    open_endpoint(peer, (ucp_ep_params_t){.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                          .address = (ucp_address_t*)address});
  }
  tell(peer, kGiveKey);
  struct Message* const answer = receive();
  const struct Window* const window = (const struct Window*)answer->data;
  peer->window = (uintptr_t)window->start;
  expect(ucp_ep_rkey_unpack(peer->endpoint, window->key, &peer->key) == UCS_OK, "unpacking");
  free(answer);
}

static void echo(const struct Peer* peer, size_t size, int count) {
  void* requests[kMostInFlight];
  char* const data = map(size);
  for (int i = 0; i < count; ++i) requests[i] = post(peer->endpoint, kToServer, kEcho, data, size);
  for (int i = 0; i < count; ++i) {
    expect(finish(requests[i]) == UCS_OK, "a send");
    struct Message* const answer = receive();
    expect(answer->size == size && memcmp(answer->data, data, size) == 0, "an echo");
    free(answer);
  }
  munmap(data, size);
}

static void exchange(const struct Peer* peer) {
  const ucp_request_param_t plain = {0};
  for (int i = 0; i < 200; ++i) echo(peer, 8, 1);
  echo(peer, 4000, kMostInFlight);  // More than a connection takes at once.
  echo(peer, kLarge, 2);
  char* const data = map(kLarge);
  void* const put =
      ucp_put_nbx(peer->endpoint, data + 1, kLarge - 1, peer->window, peer->key, &plain);
  expect(finish(ucp_worker_flush_nbx(worker, &plain)) == UCS_OK && finish(put) == UCS_OK, "a put");
  char* const back = map(kLarge);
  expect(finish(ucp_get_nbx(peer->endpoint, back, kLarge, peer->window, peer->key, &plain)) ==
                 UCS_OK &&
             memcmp(back, data + 1, kLarge - 1) == 0,
         "a get");
  munmap(data, kLarge);
  munmap(back, kLarge);
  expect(peer->failures == 0, "keeping a live peer");
}

static void disconnect(const struct Peer* peer) {
  const ucp_request_param_t plain = {0};
  ucp_rkey_destroy(peer->key);
  expect(finish(ucp_ep_close_nbx(peer->endpoint, &plain)) == UCS_OK, "closing");
}

static void sleep_on_events(const char* server) {
  struct Peer peer = {0};
  connect_to(&peer, server);
  exchange(&peer);
  turns = 0;
  tell(&peer, kEchoLate);
  free(receive());
  printf("%ld turns in a second's wait\n", turns);
  expect(turns < 1000, "sleeping");
  disconnect(&peer);
}

// Has `peer` die or stop under transfers, closes its endpoint, and makes their buffers unusable.
static void lose(struct Peer* peer, enum Command command) {
  const ucp_request_param_t plain = {0};
  const ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                     .flags = UCP_EP_CLOSE_FLAG_FORCE};
  char* const data = map(2 * (size_t)kLarge);
  exchange(peer);
  tell(peer, command);
  while (access("gone", F_OK) != 0) usleep(10000);
  void* const requests[] = {
      ucp_get_nbx(peer->endpoint, data + kLarge, kLarge, peer->window, peer->key, &plain),
      ucp_put_nbx(peer->endpoint, data, kLarge, peer->window, peer->key, &plain),
      post(peer->endpoint, kToServer, kEcho, data, kLarge)};
  while (command == kDie && peer->failures == 0) progress_or_sleep();
  finish(ucp_ep_close_nbx(peer->endpoint, &force));
  expect(finish(requests[0]) != UCS_OK, "ending a get");
  finish(requests[1]);  // It has succeeded if all of it was copied.
  expect(finish(requests[2]) != UCS_OK, "ending a send");
  expect(peer->failures == (command == kDie), "counting failures");
  ucp_rkey_destroy(peer->key);
  expect(mprotect(data, 2 * (size_t)kLarge, PROT_NONE) == 0, "mprotect");
}

static void survive(const char* victim, const char* server) {
  struct Peer peers[2] = {0};
  connect_to(&peers[0], victim);
  connect_to(&peers[1], server);
  lose(&peers[0], kDie);
  exchange(&peers[1]);
  disconnect(&peers[1]);
}

static void abandon(const char* server) {
  struct Peer peers[2] = {0};
  connect_to(&peers[0], server);
  lose(&peers[0], kStop);
  puts("closed");
  fflush(stdout);
  connect_to(&peers[1], server);
  exchange(&peers[1]);
  disconnect(&peers[1]);
}

int main(int count, char** words) {
  expect(count >= 3, "reading the command line");
  const int serves = strcmp(words[1], "serve") == 0;
  open_worker(serves ? kToServer : kToClient);
  if (serves) {
    serve(words[2]);
  } else if (strcmp(words[1], "sleep") == 0) {
    sleep_on_events(words[2]);
  } else if (strcmp(words[1], "abandon") == 0) {
    abandon(words[2]);
  } else {
    survive(words[2], words[3]);
  }
  puts("finished");
  return 0;
}
