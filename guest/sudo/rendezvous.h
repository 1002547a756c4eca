// The rendezvous is the socket on which sudo hands its streams to the keeper (keeper.h) of its
// command. The supervisor takes no descriptors from a sandbox, so the two connect inside it.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <string>

#include "base/errors.h"

namespace splox::jail {

// `attach` is bind or connect.
inline Fd AttachToRendezvous(const std::string& name, decltype(connect)* attach) {
  sockaddr_un address{.sun_family = AF_UNIX};
  // The leading NUL makes the address abstract, so it leaves no file.
  ("splox-sudo-" + name).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  Fd fd = CheckFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket");
  Check(attach(fd, reinterpret_cast<sockaddr*>(&address), sizeof address), "reach sudo's socket");
  return fd;
}

}  // namespace splox::jail
