#include "cli/stat/metrics_server.h"

#include <microhttpd.h>

#include <charconv>
#include <csignal>

#include "base/error.h"
#include "base/os/bound_socket.h"
#include "base/owned.h"
#include "base/settings/setting_values.h"
#include "cli/common/output.h"

namespace roceway::cli {
namespace {

using Metrics = std::function<std::string()>;

constexpr unsigned kIdleSeconds = 10;
constexpr unsigned kMostConnections = 256;

MHD_Result respond(MHD_Connection* connection, unsigned status, std::string body) {
  const Owned<MHD_Response*, MHD_destroy_response> response{
      MHD_create_response_from_buffer(body.size(), body.data(), MHD_RESPMEM_MUST_COPY)};
  if (!response) return MHD_NO;
  MHD_add_response_header(response.get(), "Content-Type",
                          "text/plain; version=0.0.4; charset=utf-8");
  MHD_add_response_header(response.get(), "X-Content-Type-Options", "nosniff");
  return MHD_queue_response(connection, status, response.get());
}

MHD_Result on_request(void* metrics, MHD_Connection* connection, const char* path,
                      const char* method, const char* /*version*/, const char* /*upload*/,
                      std::size_t* /*upload_size*/, void** /*state*/) noexcept {
  try {
    if (std::string_view{method} != "GET" && std::string_view{method} != "HEAD") {
      return respond(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "Only GET is served.\n");
    }
    if (std::string_view{path} != "/metrics") {
      return respond(connection, MHD_HTTP_NOT_FOUND, "The metrics are at /metrics.\n");
    }
    return respond(connection, MHD_HTTP_OK, (*static_cast<const Metrics*>(metrics))());
  } catch (const std::exception& error) {
    return respond(connection, MHD_HTTP_INTERNAL_SERVER_ERROR, std::string{error.what()} + '\n');
  }
}

// Returns a listening socket, which the HTTP server is to own.
int listen_at(RawSocketAddress& address) {
  const Descriptor listener{socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK, 0)};
  set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  socklen_t size = address.size();
  if (!listener || bind(listener.get(), &address.any, size) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), &address.any, &size) != 0) {
    const std::string cause = describe_errno();
    throw Error{"cannot listen at " + SocketAddress::from(address.any).text() + ": " + cause +
                "; give --listen a free port, and an address of this host"};
  }
  return dup(listener.get());
}

}  // namespace

std::optional<SocketAddress> parse_listen_address(const std::string& text) {
  std::string host{bare_value(text)};
  std::string port = std::to_string(kMetricsPort);
  const std::size_t colon = host.rfind(':');
  if (!host.empty() && host.find_first_not_of("0123456789") == std::string::npos) {
    port = std::exchange(host, "");
  } else if (colon != std::string::npos && !host.ends_with(']') && !IpAddress::parse(host)) {
    port = host.substr(colon + 1);
    host.erase(colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto ip = IpAddress::parse(host.empty() || host == "localhost" ? "127.0.0.1" : host);
  std::uint16_t number = 0;
  const auto [end, error] = std::from_chars(port.data(), port.data() + port.size(), number);
  if (!ip || error != std::errc{} || end != port.data() + port.size()) return std::nullopt;
  return SocketAddress{*ip, number};
}

void serve_metrics(const SocketAddress& address, const Metrics& metrics) {
  sigset_t endings;
  sigemptyset(&endings);
  sigaddset(&endings, SIGINT);
  sigaddset(&endings, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  RawSocketAddress bound = address.raw();
  // One thread serves all connections, so `metrics` is never called twice at once.
  const Owned<MHD_Daemon*, MHD_stop_daemon> server{
      MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr, nullptr, on_request,
                       const_cast<Metrics*>(&metrics), MHD_OPTION_LISTEN_SOCKET, listen_at(bound),
                       MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds, MHD_OPTION_CONNECTION_LIMIT,
                       kMostConnections, MHD_OPTION_END)};
  if (!server) throw Error{"cannot start the HTTP server; see ulimit -n and -u"};
  report("serving http://" + SocketAddress::from(bound.any).text() + "/metrics");
  int signal = 0;
  sigwait(&endings, &signal);
}

}  // namespace roceway::cli
