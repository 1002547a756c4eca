#include "gateway/e2b/file_call.h"

#include <cerrno>

#include "base/clock.h"

namespace splox::gateway::e2b {
namespace {

constexpr size_t kLongestEntry = 1 << 20;

int StatusOfErrno(const Json& given) {
  const int number = given.is_number_integer() ? given.get<int>() : 0;
  if (number == ENOENT) return 404;
  if (number == EEXIST) return 409;
  if (number == ENOSPC || number == EDQUOT) return 507;
  return number == EACCES || number == EPERM || number == EROFS ? 403 : 400;
}

}  // namespace

FileCall::FileCall(TrackedSandbox& box, const std::string& user, rpc::FileRequest::Kind kind,
                   const std::string& path)
    : request_(box.sandbox.useFileRequest()) {
  request().setKind(kind);
  request().setUser(AsText(user));
  request().setPath(AsText(path));
}

FileCall& FileCall::Start() {
  auto output = SinkThat([feed = feed_](std::string_view bytes) { return feed->Push(bytes); });
  request_.setOutput(output);
  auto started = request_.send();
  process_ = started.getProcess();
  input_ = started.getInput();
  using Failure = kj::Maybe<kj::Exception>;
  closing_ = process_.waitRequest()
                 .send()
                 .then([](auto&&) { return Failure(); },
                       [](kj::Exception&& failure) { return Failure(kj::mv(failure)); })
                 .then([this, output](Failure failure) mutable {
                   return Drain(output).then([this, failure = kj::mv(failure)]() mutable {
                     feed_->Close(kj::mv(failure));
                   });
                 })
                 .eagerlyEvaluate(nullptr);
  return *this;
}

asio::awaitable<Json> FileCall::First(Exchange& exchange) {
  Json line = co_await Next(exchange);
  if (!line.is_object()) throw HttpError(502, "the sandbox gave no answer.");
  if (line.contains("errno"))
    throw HttpError(StatusOfErrno(line["errno"]), TextMember(line, "message"));
  co_return line;
}

asio::awaitable<Json> FileCall::Next(Exchange& exchange) {
  for (;;) {
    Json line = TakeLine();
    if (!line.is_null() || feed_->is_over()) co_return line;
    co_await exchange.Await(feed_->WhenReady());
    TakeFromFeed();
  }
}

Json FileCall::TakeLine() {
  const size_t end = taken_.find('\n', used_);
  if (end == std::string::npos) return nullptr;
  const size_t begin = std::exchange(used_, end + 1);
  return exact::ParseJson(std::string_view(taken_).substr(begin, end - begin));
}

void FileCall::TakeFromFeed() {
  taken_ = TakeRest();
  if (taken_.size() > kLongestEntry) throw HttpError(502, "the sandbox's answer is too long.");
  taken_ += feed_->Take();
}

std::string FileCall::TakeRest() {
  return std::exchange(taken_, {}).substr(std::exchange(used_, 0));
}

Json DescribeEntry(const Json& entry) {
  const std::string &path = TextMember(entry, "path"), &type = TextMember(entry, "type");
  const uint32_t mode = entry.at("mode");
  std::string permissions = type == "directory" ? "d" : type == "link" ? "L" : "-";
  for (int bit = 0; bit < 9; ++bit)
    permissions += (mode & (0400 >> bit)) != 0 ? "rwx"[bit % 3] : '-';
  Json info{{"name", path.substr(path.rfind('/') + 1)},
            {"type", type == "directory" ? "FILE_TYPE_DIRECTORY"
                     : type == "link"    ? "FILE_TYPE_SYMLINK"
                                         : "FILE_TYPE_FILE"},
            {"path", path},
            {"size", DumpJson(entry.at("size"))},
            {"mode", mode & 0777},
            {"permissions", permissions},
            {"owner", entry.at("owner")},
            {"group", entry.at("group")},
            {"modifiedTime", IsoTime(entry.at("modified_ms"))},
            {"metadata", entry.at("metadata")}};
  if (entry.contains("target")) info["symlinkTarget"] = entry["target"];
  return info;
}

}  // namespace splox::gateway::e2b
