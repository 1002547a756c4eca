// Runs one file operation in a sandbox for E2B's API, and reads its answer.
#pragma once

#include "gateway/e2b/sandboxes.h"

namespace splox::gateway::e2b {

// One call of Sandbox.useFile, which ends when this object is destroyed. The answers come from the
// sandbox, so they cannot be trusted.
class FileCall {
 public:
  FileCall(TrackedSandbox& box, const std::string& user, rpc::FileRequest::Kind kind,
           const std::string& path);
  ~FileCall() noexcept { feed_->Abandon(); }

  rpc::FileRequest::Builder request() { return request_.getRequest(); }
  FileCall& Start();

  rpc::ByteSink::Client& input() { return input_; }
  Feed& feed() { return *feed_; }

  // Returns the first line of the answer. Throws if that is a refusal.
  asio::awaitable<Json> First(Exchange& exchange);

  // Returns the next line, or null at the end.
  asio::awaitable<Json> Next(Exchange& exchange);

  // Returns null unless a whole line has been taken from the feed.
  Json TakeLine();
  void TakeFromFeed();

  // Returns the bytes that were taken from the feed after the last line.
  std::string TakeRest();

 private:
  capnp::Request<rpc::Sandbox::UseFileParams, rpc::Sandbox::UseFileResults> request_;
  const std::shared_ptr<Feed> feed_ = std::make_shared<Feed>();
  rpc::Process::Client process_ = nullptr;
  rpc::ByteSink::Client input_ = nullptr;
  kj::Promise<void> closing_ = nullptr;
  std::string taken_;
  size_t used_ = 0;
};

// Converts a directory entry to E2B's EntryInfo.
Json DescribeEntry(const Json& entry);

}  // namespace splox::gateway::e2b
