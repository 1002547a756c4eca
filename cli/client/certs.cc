#include "cli/client/certs.h"

#include <fcntl.h>
#include <kj/io.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/descriptors.h"
#include "base/unnamed_file.h"
#include "cli/client/dial.h"
#include "cli/failure.h"
#include "cli/json_line.h"
#include "cli/standard_streams.h"
#include "rpc/authority.h"
#include "rpc/tls.h"

namespace splox::cli {
namespace {

using rpc::Authority;

namespace fs = std::filesystem;

constexpr uint32_t kDefaultDays = 730, kMostDays = 3650;

bool IsMadeOf(const std::string& text, std::string_view punctuation, size_t longest) {
  return !text.empty() && text.size() <= longest && std::ranges::all_of(text, [&](char c) {
    return isalnum(static_cast<unsigned char>(c)) || punctuation.find(c) != std::string::npos;
  });
}

// The certificates to make. They are checked before anything is written.
struct CertificatePlan {
  CertificatePlan(const Arguments& arguments, const fs::path& directory) {
    for (const std::string& host : arguments.All("--host")) {
      if (!IsMadeOf(host, ".-_:", 253) || std::ranges::count(host, ':') == 1) {
        throw BadValue("--host", host, "a host's name or IP address, without a port");
      }
      hosts.push_back(host);
    }
    for (const std::string role : {"admin", "tenant"}) {
      for (const std::string& name : arguments.All("--" + role)) AddClient(name, role);
    }
    if (arguments.Has("--days")) days = arguments.Count("--days");
    if (days > kMostDays) throw BadValue("--days", arguments.Text("--days"), "at most 3650");
    if (fs::exists(directory / "node.pem")) return;
    if (clients.empty()) AddClient("admin", "admin");
    if (!hosts.empty()) return;
    utsname machine{};
    uname(&machine);
    hosts = {"localhost", "127.0.0.1", "::1"};
    if (IsMadeOf(machine.nodename, ".-_", 253)) hosts.emplace_back(machine.nodename);
  }

  void AddClient(const std::string& name, const std::string& role) {
    if (!IsMadeOf(name, ".-_", 63) || !isalnum(name[0]) || name == "ca" || name == "node") {
      throw BadValue("--" + role, name,
                     "a name of 1 to 63 ASCII letters, digits, \".\", \"_\" and \"-\", other than "
                     "ca and node");
    }
    if (!clients.emplace(name, role).second)
      throw UsageError("the client " + name + " is named twice.");
  }

  std::vector<std::string> hosts;
  std::map<std::string, std::string> clients;  // Maps each client to its role.
  uint32_t days = kDefaultDays;
};

// Replaces the file atomically. Other users cannot read it while it is being written.
void Save(const fs::path& path, const std::string& text, mode_t mode) {
  const Fd directory = Open(fs::absolute(path).parent_path(), O_PATH | O_DIRECTORY);
  UnnamedFile file(directory, 0600);
  if (file.fd() < 0 || !WriteAll(file.fd(), text) || fchmod(file.fd(), mode) < 0 ||
      fsync(file.fd()) < 0 || !file.Replace(path.filename())) {
    FailWithErrno("write", path.native());
  }
}

Authority OpenAuthority(const fs::path& directory) {
  const auto read = [&](const char* name) {
    const kj::AutoCloseFd file(open((directory / name).c_str(), O_RDONLY | O_CLOEXEC));
    if (file.get() < 0) throw std::system_error(errno, std::generic_category(), name);
    return ReadPem(file);
  };
  try {
    return {read("ca.key"), read("ca.pem")};
  } catch (const std::runtime_error& failure) {
    throw std::runtime_error("cannot use the authority in " + directory.string() + ": " +
                             failure.what() +
                             ". Restore its files, or start anew in another directory.");
  }
}

Authority MakeAuthority(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (error) throw std::system_error(error, "cannot create " + directory.string());
  Authority authority;
  Save(directory / "ca.key", authority.Key(), 0600);
  Save(directory / "ca.pem", authority.Certificate(), 0644);
  return authority;
}

std::string ConfigFor(const CertificatePlan& plan, const fs::path& directory) {
  std::string text;
  if (!plan.hosts.empty()) {
    text = "\n[rpc]\nlisten = \"0.0.0.0:" + std::to_string(rpc::kDefaultPort) +
           "\"\nidentity = " + DumpJson((directory / "node.pem").native()) + "\n";
  }
  for (const auto& [name, role] : plan.clients) {
    const bool bare = name.find('.') == std::string::npos;
    text += "\n[clients." + (bare ? name : DumpJson(name)) + "]\nrole = " + DumpJson(role) + "\n";
  }
  return text;
}

}  // namespace

int MakeCertificates(const Arguments& arguments) {
  const fs::path directory = Absolute(arguments.Text("DIR"));
  const CertificatePlan plan(arguments, directory);
  if (plan.hosts.empty() && plan.clients.empty()) {
    throw UsageError(
        directory.string() +
        " has its certificates. To add or renew one, give --admin, --tenant or --host.");
  }
  const bool is_new = !fs::exists(directory / "ca.key") && !fs::exists(directory / "ca.pem");
  const Authority authority = is_new ? MakeAuthority(directory) : OpenAuthority(directory);

  std::vector<std::vector<std::string>> made;
  if (is_new) {
    made.push_back({"ca.key", "signs the others: keep it private, and off the node if you can"});
    made.push_back({"ca.pem", "the authority's certificate, which is public"});
  }
  const auto issue = [&](const std::string& name, const std::vector<std::string>& hosts,
                         std::string use) {
    Save(directory / (name + ".pem"), authority.Issue(name, hosts, static_cast<int>(plan.days)),
         0600);
    made.push_back({name + ".pem", std::move(use)});
  };
  if (!plan.hosts.empty()) {
    std::string names;
    for (const std::string& host : plan.hosts) names += (names.empty() ? "" : ", ") + host;
    issue("node", plan.hosts, "the node's identity, as " + names);
  }
  for (const auto& [name, role] : plan.clients)
    issue(name, {}, ("the --identity of the " + role).append(" " + name));

  const std::string config = ConfigFor(plan, directory);
  if (arguments.json()) {
    Json files = Json::array();
    for (const auto& row : made) files.push_back((directory / row[0]).native());
    Print(JsonLine({{"files", files}, {"days", plan.days}, {"config", config}}));
  } else {
    Print("Made in " + OneLine(directory.native()) + ", for " + Counted(plan.days, "day") + ":\n" +
          Indent(Table(made), "  ") + "\nPut this in the node's config, and " +
          (plan.hosts.empty() ? "run `splox-node reload`" : "restart it") + ":\n" + Escape(config));
  }
  return 0;
}

}  // namespace splox::cli
