// The supervisor's side of the process that sends the traces of runs to a collector.
#pragma once

#include "rpc/gateway.capnp.h"
#include "supervisor/config/config.h"
#include "supervisor/network/child.h"
#include "supervisor/store/store.h"

namespace splox {

// Keeps a splox-gateway at work on the store's queue of unsent traces. No run waits for it.
class TraceExport {
 public:
  // `program` is splox-gateway. Fails if the headers cannot be read.
  TraceExport(EventLoop& loop, const Config& config, Store& store, jail::IdRanges& ids,
              std::filesystem::path program);
  ~TraceExport() noexcept = default;

  // Starts the process, and starts it again whenever it fails.
  Task<void> Keep();

  // Gives the last runs a moment to be sent, before the node exits. What is left stays queued.
  Task<void> Drain();

  void WriteStatus(rpc::TraceStatus::Builder status);

 private:
  class QueueServer;

  kj::Promise<void> Export();
  Task<void> WhenAnyHasEnded();
  void NoteTrouble(const std::string& trouble);

  EventLoop& loop_;
  Store& store_;
  const TracesConfig config_;
  const std::string node_name_;
  const std::map<std::string, std::string> headers_;
  Child child_;
  kj::Own<kj::PromiseFulfiller<void>> hurry_;
  bool is_draining_ = false;
  uint64_t sent_spans_ = 0, refused_spans_ = 0;
  std::string trouble_;
};

}  // namespace splox
