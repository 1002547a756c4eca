#include "gateway/e2b/transfer.h"

#include <algorithm>

#include "base/ascii.h"
#include "gateway/e2b/file_call.h"
#include "gateway/e2b/multipart.h"

namespace splox::gateway::e2b {
namespace {

void WriteMetadata(const Exchange& exchange, rpc::FileRequest::Builder request) {
  constexpr std::string_view kPrefix = "x-metadata-";
  std::map<std::string, std::string> metadata;
  for (auto [name, value] : exchange.head().fields) {
    name = Lowercase(name);
    if (name.starts_with(kPrefix)) metadata[name.substr(kPrefix.size())] = value;
  }
  auto labels = request.initMetadata(metadata.size());
  for (size_t i = 0; const auto& [key, value] : metadata) {
    labels[i].setKey(AsText(key));
    labels[i++].setValue(AsText(value));
  }
}

asio::awaitable<Json> UploadOne(Exchange& exchange, TrackedSandbox& box, UploadedFiles& files,
                                std::string path) {
  if (path.empty()) throw HttpError(400, "name the file, in the query's path or in the form.");
  // Read first, so that a malformed body leaves the file untouched.
  std::string piece = co_await files.ReadPiece();
  FileCall file(box, exchange.Query("username"), rpc::FileRequest::Kind::WRITE, path);
  WriteMetadata(exchange, file.request());
  file.Start();
  try {
    while (!piece.empty()) {
      co_await rpc::Await(Write(file.input(), piece));
      piece = co_await files.ReadPiece();
    }
    co_await rpc::Await(Drain(file.input()));
  } catch (const kj::Exception&) {
    // The sandbox has stopped reading, and its answer says why.
  }
  const Json entry = co_await file.First(exchange);
  const Json info = DescribeEntry(entry);
  co_return Json{{"name", info["name"]},
                 {"type", "file"},
                 {"path", info["path"]},
                 {"metadata", info["metadata"]}};
}

}  // namespace

asio::awaitable<void> Download(Exchange& exchange, SandboxPtr box) {
  FileCall file(*box, exchange.Query("username"), rpc::FileRequest::Kind::READ,
                exchange.Query("path"));
  co_await file.Start().First(exchange);
  const std::string first = file.TakeRest();
  if (first.empty()) co_await exchange.Await(file.feed().WhenReady());
  exchange.AddHeader("Content-Disposition", "attachment");
  if (file.feed().is_over())
    co_return co_await exchange.Reply(200, "application/octet-stream", first);
  exchange.Begin("application/octet-stream");
  co_await exchange.Send(first);
  co_await exchange.Relay(file.feed(), "");
}

asio::awaitable<void> Upload(Exchange& exchange, SandboxPtr box) {
  UploadedFiles files(exchange);
  Json written = Json::array();
  for (;;) {
    const std::optional<std::string> name = co_await files.Next();
    if (!name) break;
    // A signature covers only the query's path.
    const std::string path = exchange.Query("path").empty() ? *name : exchange.Query("path");
    if (!written.empty() && !exchange.Query("path").empty())
      throw HttpError(400, "a request with a path takes one file.");
    Json entry = co_await UploadOne(exchange, *box, files, path);
    written.push_back(std::move(entry));
  }
  if (written.empty())
    throw HttpError(400, "the form has no file. Send it in a part with the name \"file\".");
  co_await exchange.Reply(200, written);
}

}  // namespace splox::gateway::e2b
