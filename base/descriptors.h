// Blocking reads and writes, and pairs of descriptors. Every descriptor is close-on-exec.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/errors.h"

namespace splox {

Fd Open(const std::string& path, int flags, mode_t mode = 0);
Fd Duplicate(int fd);

// Resolves `path`, and every link on the way, as if `root` were the root. On failure the result
// holds no descriptor, and errno says why.
Fd TryOpenInRoot(int root, const std::string& path, int flags);

// The path in /proc by which this process can reach the file that `fd` is open on.
std::string PathOf(int fd);

// Empty on failure, with errno set.
std::optional<std::string> ReadAll(int fd);
std::optional<std::string> TryReadFile(const std::string& path);
std::string ReadFile(const std::string& path);

// False on failure, with errno set.
bool WriteAll(int fd, std::string_view bytes);

// Writes to a file that exists, such as a control file of the kernel.
bool TryWriteControl(const std::string& path, std::string_view value);
void WriteControl(const std::string& path, std::string_view value);

struct Pipe {
  Fd read;
  Fd write;
};
// Any user may reopen the pipe, which a program does when it writes to /dev/stderr.
Pipe MakePipe();

struct SocketPair {
  Fd ours;
  Fd theirs;
};
SocketPair MakeSocketPair();

// Returns a number that identifies the socket's network namespace. No other namespace gets that
// number until the next boot.
uint64_t NetworkOf(int socket);

// An anonymous file that holds `bytes`, positioned at its start.
Fd MakeMemoryFile(const char* name, std::string_view bytes, unsigned flags = 0);

}  // namespace splox
