#include "gateway/downloads.h"

#include <algorithm>

#include "base/percent.h"
#include "rpc/wire.h"

namespace splox::gateway {
namespace {

// As in RFC 6266. The plain name is for clients that do not read the encoded one, such as curl.
std::string AttachmentNamed(const std::string& name) {
  std::string plain = name;
  const auto needs_escape = [](unsigned char c) {
    return c < ' ' || c > '~' ||
           std::string_view("\"\\%;").find(static_cast<char>(c)) != std::string_view::npos;
  };
  std::ranges::replace_if(plain, needs_escape, '_');
  return "attachment; filename=\"" + plain + "\"; filename*=UTF-8''" + ToPercent(name);
}

// A sandbox chose the file's bytes, so a browser is told to save them and never to show or run
// them.
Head HeadOfDownload(const std::string& name, uint64_t bytes) {
  Head head;
  head.status = 200;
  head.reason = "OK";
  head.fields = {{"Content-Type", "application/octet-stream"},
                 {"Content-Length", std::to_string(bytes)},
                 {"Content-Disposition", AttachmentNamed(name)},
                 {"Content-Security-Policy", "sandbox; default-src 'none'"},
                 {"X-Content-Type-Options", "nosniff"},
                 {"Cache-Control", "no-store"},
                 {"Connection", "close"}};
  return head;
}

}  // namespace

asio::awaitable<void> AnswerDownload(Exchange& exchange, rpc::Ports::Client ports,
                                     std::string token) {
  auto find = ports.findDownloadRequest();
  find.setToken(AsText(token));
  const auto found = co_await rpc::Await(find.send());
  if (!found.hasDownload()) {
    throw HttpError(404, "nothing is shared under this URL. It may have expired.");
  }
  exchange.AssignTo(FromWire(found.getTenant()));
  const std::string& method = exchange.head().method;
  if (method != "GET" && method != "HEAD") {
    exchange.AddHeader("Allow", "GET, HEAD");
    throw HttpError(405, "a download is fetched with GET.");
  }
  const std::string head = HeadOfDownload(FromWire(found.getName()), found.getBytes()).Text();
  exchange.NoteRelayed(200, false);
  co_await exchange.Write(head);
  if (method == "HEAD") co_return;
  for (uint64_t sent = 0; sent < found.getBytes();) {
    auto read = found.getDownload().readRequest();
    read.setOffset(sent);
    const auto piece = co_await rpc::Await(read.send());
    const std::string_view bytes = AsView(piece.getBytes());
    if (bytes.empty()) throw HttpError(500, "the artifact's file is shorter than its record says.");
    co_await exchange.Write(bytes);
    sent += bytes.size();
  }
}

}  // namespace splox::gateway
