#include "supervisor/api/clients/acceptor.h"

#include <fcntl.h>

#include <cerrno>
#include <cstring>

#include "base/log.h"

namespace splox {

Task<void> Accept(EventLoop& loop, Fd listener, std::function<void(Fd, const ucred&)> serve) {
  using Observer = kj::UnixEventPort::FdObserver;
  Check(fcntl(listener, F_SETFL, O_NONBLOCK), "make a socket non-blocking");
  Observer waiting(loop.port(), listener, Observer::OBSERVE_READ);
  for (int accepted = 1;; ++accepted) {
    Fd connection(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (connection.get() < 0 && errno == EAGAIN) {
      accepted = 0;
      co_await waiting.whenBecomesReadable();
      continue;
    }
    bool failed = false;
    try {
      Check(connection.get(), "accept a connection");
      ucred peer;
      socklen_t size = sizeof peer;
      Check(getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify a client");
      serve(std::move(connection), peer);
    } catch (...) {
      log::Warning(CurrentFailure());
      failed = true;
    }
    // A stream of connections must leave the loop time for everything else.
    const double pause = failed ? 0.1 : 0.001;
    if (failed || accepted % 64 == 0) co_await loop.After(pause);
  }
}

}  // namespace splox
