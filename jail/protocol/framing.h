// Length-prefixed frames on a unix stream socket, with descriptors attached.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"

namespace google::protobuf {
class MessageLite;
}

namespace splox::jail {

inline constexpr uint32_t kMaxFrameBytes = 32 << 20;
inline constexpr size_t kFrameHeaderBytes = 4;

std::string EncodeFrame(std::string_view payload);
std::string EncodeFrame(const google::protobuf::MessageLite& message);
uint32_t DecodeFrameLength(const char* header);

// One sendmsg, which never raises SIGPIPE.
ssize_t SendWithDescriptors(int socket, std::string_view bytes, std::span<const int> fds,
                            int flags = 0);

// These block. They return false once the peer is gone, or has sent something that is no frame.
bool SendFrame(int socket, const google::protobuf::MessageLite& message,
               std::span<const int> fds = {});
bool ReceiveFrame(int socket, google::protobuf::MessageLite& message, std::vector<Fd>& fds);

}  // namespace splox::jail
