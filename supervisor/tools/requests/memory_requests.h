// What the memory package asks of the node. Each request is confined to the scope of the caller's
// sandbox, and each answer is JSON.
#pragma once

#include "supervisor/store/space.h"
#include "supervisor/tools/requests/request.h"

namespace splox {

class MemoryRequests {
 public:
  struct Parts {
    EventLoop& loop;
    Store& store;
    Space& space;
  };

  explicit MemoryRequests(const Parts& parts) : parts_(parts) {}

  Task<std::string> Recall(Request request);
  Task<std::string> SaveNote(Request request);
  Task<std::string> ForgetNote(Request request);
  Task<std::string> ListNotes(Request request);

 private:
  const Parts parts_;
};

}  // namespace splox
