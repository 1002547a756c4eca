#include "jail/protocol/framing.h"

#include <endian.h>
#include <google/protobuf/message_lite.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace splox::jail {
namespace {

constexpr size_t kMaxDescriptors = 8;

union Control {
  cmsghdr header;
  char space[CMSG_SPACE(kMaxDescriptors * sizeof(int))];
};

std::string StartFrame(size_t size) {
  const uint32_t length = htole32(size);
  std::string frame;
  frame.reserve(kFrameHeaderBytes + size);
  frame.append(reinterpret_cast<const char*>(&length), kFrameHeaderBytes);
  return frame;
}

bool ReceiveExactly(int socket, char* into, size_t size, std::vector<Fd>& fds) {
  while (size > 0) {
    iovec data{into, size};
    Control control;
    msghdr message{.msg_iov = &data,
                   .msg_iovlen = 1,
                   .msg_control = &control,
                   .msg_controllen = sizeof control};
    const ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    if (count <= 0) return false;
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&message)) {
      const auto* received = reinterpret_cast<const int*>(CMSG_DATA(rights));
      for (const int fd : std::span(received, (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int))) {
        fds.emplace_back(fd);
      }
    }
    into += count;
    size -= count;
  }
  return true;
}

}  // namespace

std::string EncodeFrame(std::string_view payload) {
  std::string frame = StartFrame(payload.size());
  frame.append(payload);
  return frame;
}

std::string EncodeFrame(const google::protobuf::MessageLite& message) {
  std::string frame = StartFrame(message.ByteSizeLong());
  message.AppendToString(&frame);
  return frame;
}

uint32_t DecodeFrameLength(const char* header) {
  uint32_t length;
  memcpy(&length, header, sizeof length);
  return le32toh(length);
}

ssize_t SendWithDescriptors(int socket, std::string_view bytes, std::span<const int> fds,
                            int flags) {
  if (fds.size() > kMaxDescriptors) Fail("too many descriptors for one frame");
  iovec data{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  Control control{};
  if (!fds.empty()) {
    message.msg_control = &control;
    message.msg_controllen = CMSG_SPACE(fds.size_bytes());
    control.header.cmsg_len = CMSG_LEN(fds.size_bytes());
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(control.space + CMSG_LEN(0), fds.data(), fds.size_bytes());
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket, &message, flags | MSG_NOSIGNAL));
}

bool SendFrame(int socket, const google::protobuf::MessageLite& message, std::span<const int> fds) {
  const std::string frame = EncodeFrame(message);
  for (std::string_view rest = frame; !rest.empty(); fds = {}) {
    const ssize_t count = SendWithDescriptors(socket, rest, fds);
    if (count < 0) return false;
    rest.remove_prefix(count);
  }
  return true;
}

bool ReceiveFrame(int socket, google::protobuf::MessageLite& message, std::vector<Fd>& fds) {
  char header[kFrameHeaderBytes];
  if (!ReceiveExactly(socket, header, sizeof header, fds)) return false;
  const uint32_t length = DecodeFrameLength(header);
  if (length > kMaxFrameBytes) return false;
  std::string payload(length, '\0');
  return ReceiveExactly(socket, payload.data(), length, fds) && message.ParseFromString(payload);
}

}  // namespace splox::jail
