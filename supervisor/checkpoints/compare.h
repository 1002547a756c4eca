// Reads and compares a sandbox's disk and its checkpoints, through throw-away copies of them.
#pragma once

#include <string>

#include "supervisor/images/unpacker.h"
#include "supervisor/sandboxes/sandboxes.h"

namespace splox {

class DiskViews {
 public:
  DiskViews(EventLoop& loop, const ImageStore& images, DiskStore& disks, ScratchJails& jails,
            Unpackers& unpackers)
      : loop_(loop), images_(images), disks_(disks), jails_(jails), unpackers_(unpackers) {}

  // Mounts a throw-away copy of the checkpoint `disk` in a scratch jail. An empty `disk` stands for
  // the sandbox's current files.
  kj::Promise<ScratchJail::Ptr> ViewCopy(SandboxPtr sandbox, std::string disk,
                                         jail::IdRanges::Claim ids);

  // Sends the differences to `sink`. `from` and `to` are disks, as for ViewCopy.
  Task<void> Compare(SandboxPtr sandbox, std::string from, std::string to,
                     rpc::DiffQuery::Reader query, rpc::ChangeSink::Client sink);

 private:
  Task<ScratchJail::Ptr> CopyAndView(SandboxPtr sandbox, std::string disk,
                                     jail::IdRanges::Claim ids);

  EventLoop& loop_;
  const ImageStore& images_;
  DiskStore& disks_;
  ScratchJails& jails_;
  Unpackers& unpackers_;
};

}  // namespace splox
