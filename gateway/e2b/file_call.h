// Runs one file operation in a sandbox for E2B's API, and reads its answer.
#pragma once

#include "gateway/e2b/sandboxes.h"

namespace splox::gateway::e2b {

// One Sandbox.useFile, which ends with this object. A sandbox writes its answers, so they may be
// anything.
class FileCall {
 public:
  FileCall(Box& box, const std::string& user, rpc::FileRequest::Kind kind, const std::string& path);
  ~FileCall() noexcept { feed_->Abandon(); }

  rpc::FileRequest::Builder request() { return request_.getRequest(); }
  FileCall& Start();

  rpc::ByteSink::Client& input() { return input_; }
  Feed& feed() { return *feed_; }

  // The first line. Throws a refusal.
  asio::awaitable<Json> First(Exchange& exchange);

  // A further one, or null at the end.
  asio::awaitable<Json> Next(Exchange& exchange);

  // Null unless a whole one has been taken from the feed.
  Json TakeLine();
  void TakeFromFeed();

  // What has been taken beyond the last line.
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

// As E2B's EntryInfo.
Json DescribeEntry(const Json& entry);

}  // namespace splox::gateway::e2b
