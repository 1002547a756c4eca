#include "bench/http.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "base/errors.h"
#include "base/random.h"
#include "bench/report.h"
#include "bench/rig.h"
#include "bench/stopwatch.h"
#include "cli/sandboxes/choice.h"

namespace splox::bench {
namespace {

constexpr double kHttpTarget = 1.5, kMostGrowthMebibytes = 32;
constexpr int kCommandsInARound = 10;
constexpr std::string_view kLastChunk = "\r\n0\r\n\r\n";

// A minimal HTTP client that parses only what the gateway sends, so that it adds almost nothing to
// a figure.
class HttpConnection {
 public:
  explicit HttpConnection(uint16_t port) : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    if (connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) < 0) {
      FailWithErrno("connect to the gateway");
    }
  }

  void Send(std::string_view bytes) {
    kj::FdOutputStream(socket_.get()).write(bytes.data(), bytes.size());
  }

  // Returns the last part of the response, or all of a short one. `received` gets the whole size.
  std::string ReadThrough(std::string_view end) {
    std::string text;
    for (received = 0; !text.ends_with(end);) {
      const ssize_t count = recv(socket_, buffer_.data(), buffer_.size(), 0);
      if (count <= 0) throw std::runtime_error("the gateway closed the connection");
      if (text.size() > buffer_.size()) text.erase(0, text.size() - end.size());
      text.append(buffer_.data(), count);
      if (received == 0 && !text.starts_with("HTTP/1.1 20")) throw std::runtime_error(text);
      received += count;
    }
    return text;
  }

  uint64_t received = 0;

 private:
  kj::AutoCloseFd socket_;
  std::vector<char> buffer_ = std::vector<char>(64 << 10);
};

// A sandbox of E2B's, on a node of its own.
struct HttpSandbox {
  explicit HttpSandbox(Rig& rig) {
    const std::string key = RandomId(16);
    const std::filesystem::path file = rig.WriteFile("key", key);
    node = rig.StartSecondNode("[gateway]\nlisten = \"127.0.0.1:0\"\napi_key_file = \"" +
                               file.filename().string() + "\"\n");
    const auto answer = rig.Wait(node.statusRequest().send());
    const std::string url = answer.getStatus().getGatewayUrl();
    port = std::stoi(url.substr(url.rfind(':') + 1));
    supervisor = std::to_string(answer.getStatus().getPid());
    HttpConnection connection(port);
    fields = "X-API-Key: " + key + "\r\n";
    connection.Send(Head("POST /sandboxes", 2) + "{}");
    const std::string response = connection.ReadThrough("}");
    const auto made = nlohmann::json::parse(response.substr(response.find("\r\n\r\n")));
    const std::string name = made.at("sandboxID"), token = made.at("envdAccessToken");
    fields = "E2b-Sandbox-Id: " + name + "\r\nX-Access-Token: " + token + "\r\n";
    sandbox = cli::GetSandbox(node, name);
  }

  std::string Head(const std::string& route, uint64_t bytes, const std::string& type = "json") {
    return route + " HTTP/1.1\r\nHost: bench\r\n" + fields + "Content-Type: application/" + type +
           "\r\nContent-Length: " + std::to_string(bytes) + "\r\n\r\n";
  }

  std::string StartRequest(const std::string& program) {
    const std::string body = R"({"stdin":false,"process":{"cmd":")" + program + "\"}}";
    const std::string frame = std::string(4, '\0') + static_cast<char>(body.size()) + body;
    return Head("POST /process.Process/Start", frame.size(), "connect+json") + frame;
  }

  double PeakMebibytes() const {
    const std::filesystem::path proc = "/proc";
    int64_t bytes = PeakBytes(proc / supervisor);
    std::ifstream children(proc / supervisor / "task" / supervisor / "children");
    for (std::string child; children >> child;) bytes += PeakBytes(proc / child);
    return static_cast<double>(bytes) / (1 << 20);
  }

  rpc::Node::Client node = nullptr;
  rpc::Sandbox::Client sandbox = nullptr;
  uint16_t port;
  std::string supervisor, fields;
};

class DroppedOutput final : public rpc::ByteSink::Server {
  kj::Promise<void> write(WriteContext) override { return kj::READY_NOW; }
  kj::Promise<void> end(EndContext) override { return kj::READY_NOW; }
};

double TimeOverRpc(Rig& rig, rpc::Sandbox::Client& sandbox) {
  const Stopwatch watch;
  auto request = sandbox.execRequest();
  request.initCommand().initArgv(1).set(0, AsData("true"));
  request.setStdout(kj::heap<DroppedOutput>());
  request.setStderr(kj::heap<DroppedOutput>());
  const auto ended = rig.Wait(request.send().getProcess().waitRequest().send());
  if (ended.getExit().getCode() != 0) throw std::runtime_error("`true` failed over RPC");
  return watch.Milliseconds();
}

double TimeOverHttp(HttpConnection& connection, const std::string& request) {
  const Stopwatch watch;
  connection.Send(request);
  const std::string response = connection.ReadThrough(kLastChunk);
  if (response.find("exit status 0") == std::string::npos) throw std::runtime_error(response);
  return watch.Milliseconds();
}

}  // namespace

Finding CommandOverHttp(Rig& rig, LoadSize size) {
  HttpSandbox box(rig);
  HttpConnection connection(box.port);
  const std::string request = box.StartRequest("true");
  const auto medians = [&] {
    std::vector<double> over_http, over_rpc;
    rig.Sleep(500);
    for (uint32_t round = 0; round < size.rounds; ++round) {
      for (int i = 0; i < kCommandsInARound; ++i) over_rpc.push_back(TimeOverRpc(rig, box.sandbox));
      rig.Flush();
      for (int i = 0; i < kCommandsInARound; ++i) {
        over_http.push_back(TimeOverHttp(connection, request));
      }
    }
    return std::pair(Percentile(over_http, 50), Percentile(over_rpc, 50));
  };
  const auto [http, rpc] = medians();
  HttpConnection stalled(box.port);
  stalled.Send(box.StartRequest("yes"));
  const auto [beside_stalled, rpc_beside_stalled] = medians();
  char sentence[200];
  snprintf(sentence, sizeof sentence,
           "%.2f ms, %.2f× over RPC; %.2f ms and %.2f× beside a stalled client (target ≤ %g×)",
           http, http / rpc, beside_stalled, beside_stalled / rpc_beside_stalled, kHttpTarget);
  return {{{"http_ms", http}, {"rpc_ms", rpc}, {"beside_stalled_ms", beside_stalled}},
          sentence,
          std::max(http / rpc, beside_stalled / rpc_beside_stalled) <= kHttpTarget};
}

Finding FilesOverHttp(Rig& rig, LoadSize size) {
  // A short file comes whole, without the chunks whose end is looked for.
  if (size.stream_bytes < 1 << 20) throw std::runtime_error("it needs a --stream of 1M or more");
  HttpSandbox box(rig);
  HttpConnection connection(box.port);
  const double before = box.PeakMebibytes();
  const std::string piece(1 << 20, 'x');
  const Stopwatch up;
  connection.Send(box.Head("POST /files?path=file", size.stream_bytes, "octet-stream"));
  for (uint64_t sent = 0; sent < size.stream_bytes; sent += piece.size()) {
    connection.Send(std::string_view(piece).substr(0, size.stream_bytes - sent));
  }
  connection.ReadThrough("]");
  const double up_ms = up.Milliseconds();
  const Stopwatch down;
  connection.Send(box.Head("GET /files?path=file", 0));
  connection.ReadThrough(kLastChunk);
  const double down_ms = down.Milliseconds(), growth = box.PeakMebibytes() - before;
  if (connection.received < size.stream_bytes) throw std::runtime_error("the download is short");
  char sentence[200];
  snprintf(sentence, sizeof sentence,
           "up %.0f ms, down %.0f ms; the node's peak memory grew by %.1f MiB (target ≤ %g MiB)",
           up_ms, down_ms, growth, kMostGrowthMebibytes);
  return {{{"up_ms", up_ms}, {"down_ms", down_ms}, {"growth_mib", growth}},
          sentence,
          growth <= kMostGrowthMebibytes};
}

}  // namespace splox::bench
