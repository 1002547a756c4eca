#include "guest/sudo/request.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/random.h"
#include "guest/sudo/rendezvous.h"
#include "jail/protocol/framing.h"

namespace splox::jail {
namespace {

constexpr char kNodeSocket[] = "/run/splox/tools.sock";

bool FitsJson(const std::string& bytes) {
  try {
    return !nlohmann::json(bytes).dump().empty();
  } catch (const nlohmann::json::type_error&) {
    return false;
  }
}

// Plain words stay as they are, since a hook matches on the command's text.
std::string ShellWord(const std::string& word, bool is_first = false) {
  const auto is_plain = [&](unsigned char byte) {
    return isalnum(byte) != 0 || strchr("%+,-./:@_", byte) != nullptr || (byte == '=' && !is_first);
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  const bool is_text = FitsJson(word);
  std::string quoted = "'";
  for (const unsigned char byte : word) {
    if (byte == '\'') {
      quoted += R"('\'')";
    } else if (byte < 0x80 || is_text) {
      quoted += static_cast<char>(byte);
    } else {
      char printed[32];
      snprintf(printed, sizeof printed, R"end('"$(printf '\%o')"')end", byte);
      quoted += printed;
    }
  }
  return quoted + "'";
}

// Returns the command as arguments for compute_exec. Values that are not UTF-8 cannot be JSON, so
// they go into the script.
nlohmann::json DescribeCommand(const SudoCommand& command) {
  nlohmann::json described{{"cwd", "/"}, {"env", nlohmann::json::object()}};
  std::string script;
  if (FitsJson(command.directory)) {
    described["cwd"] = command.directory;
  } else {
    script = "cd " + ShellWord(command.directory) + " && ";
  }
  for (const auto& [name, value] : command.variables) {
    if (FitsJson(value)) {
      described["env"][name] = value;
    } else {
      script += ShellWord(name) + "=" + ShellWord(value) + " ";
    }
  }
  for (size_t i = 0; i < command.argv.size(); ++i) {
    script += (i == 0 ? "" : " ") + ShellWord(command.argv[i], i == 0);
  }
  described["command"] = script;
  return described;
}

nlohmann::json AskNode(const nlohmann::json& request) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string_view(kNodeSocket).copy(address.sun_path, sizeof address.sun_path - 1);
  const Fd node = CheckFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket");
  Check(connect(node, reinterpret_cast<sockaddr*>(&address), sizeof address), "reach the node at",
        kNodeSocket);
  const std::string frame = EncodeFrame(request.dump());
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t count = SendWithDescriptors(node, rest, {});
    if (count < 0) break;  // The node's answer may say why.
    rest.remove_prefix(count);
  }
  const auto receive = [&node](size_t size) {
    std::string bytes(size, 0);
    for (size_t at = 0; at < size;) {
      const ssize_t count = TEMP_FAILURE_RETRY(read(node, &bytes[at], size - at));
      if (count <= 0) Fail("the node hung up, so the command was not run.");
      at += count;
    }
    return bytes;
  };
  return nlohmann::json::parse(receive(DecodeFrameLength(receive(kFrameHeaderBytes).data())));
}

// The keeper has connected before the node answers. Other processes may have too.
Fd AcceptKeeper(int listener) {
  fcntl(listener, F_SETFL, O_NONBLOCK);
  for (;;) {
    Fd keeper(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    if (keeper.get() < 0) Fail("hooks/tools.py made another call in place of the command.");
    ucred peer;
    socklen_t size = sizeof peer;
    Check(getsockopt(keeper, SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify the keeper");
    if (peer.uid == 0) return keeper;
  }
}

}  // namespace

Fd RequestRoot(const SudoCommand& command, bool on_terminal) {
  const std::string rendezvous = std::to_string(RandomNumber());
  const Fd listener = AttachToRendezvous(rendezvous, bind);
  Check(listen(listener, SOMAXCONN), "listen for the keeper");

  nlohmann::json arguments = DescribeCommand(command);
  arguments["rendezvous"] = rendezvous;
  arguments["terminal"] = on_terminal;
  arguments["umask"] = umask(S_IWGRP | S_IWOTH) | S_IWGRP | S_IWOTH;
  const char* token = getenv("SPLOX_RUN_TOKEN");
  const nlohmann::json reply = AskNode(
      {{"token", token == nullptr ? "" : token}, {"tool", "sudo.run"}, {"args", arguments}});
  if (reply.at("ok") != true) Fail(reply.at("error").at("message").get<std::string>());
  return AcceptKeeper(listener);
}

}  // namespace splox::jail
