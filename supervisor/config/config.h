// The operator's config file as plain data, and the functions that read it and the files it names.
// docs/reference/configuration.md describes every key.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "supervisor/config/network_rules.h"

namespace splox {

// The range of each sandbox limit. It applies both to the config's defaults and to a spec.
inline constexpr uint64_t kLeastBytes = 16 << 20, kMostBytes = 4ULL << 40;
inline constexpr double kLeastCpus = 0.01, kMostCpus = 4096;
inline constexpr uint32_t kLeastPids = 8, kMostPids = 1 << 22;

struct ProviderConfig {
  bool operator==(const ProviderConfig&) const = default;

  std::string api;
  std::string base_url;
  std::string api_key_env;
  std::filesystem::path api_key_file;
  std::filesystem::path file;
  double stall_timeout = 300;
  uint32_t max_attempts = 5;
  std::vector<std::string> models;

  // True for a predefined server on the node's loopback, unless the config has a table for it.
  bool is_presumed = false;
};

struct RemoteConfig {
  // Either `url` or `url_prefix` is set, in the form that git::NormalAddress() returns.
  std::string url;
  std::string url_prefix;
  std::string username = "x-access-token";
  std::string token_env;
  std::filesystem::path token_file;
  std::optional<bool> push;  // If unset, a sandbox may push only to its harness's origin.

  // Set for the paths of a fleet on loopback. See supervisor/git/submitted_paths.h.
  bool only_submitted = false;
};

// [ssh.ID], which the compute tools call "ssh:ID".
struct SshConfig {
  bool operator==(const SshConfig&) const = default;

  network::Rule address;  // One host, with its port.
  std::string user;
  std::filesystem::path identity_file;
  std::vector<std::string> host_keys;  // Each is "TYPE BASE64".
};

struct SecretConfig {
  bool operator==(const SecretConfig&) const = default;

  std::string env;
  std::filesystem::path file;
  network::Rules hosts;  // If any are listed, the proxy gets the value and sandboxes do not.
};

struct McpConfig {
  bool operator==(const McpConfig&) const = default;

  double timeout = 120;

  std::string url;
  std::map<std::string, std::string> headers;
  std::map<std::string, std::string> secret_headers;  // In these, {KEY} stands for a secret.

  std::vector<std::string> command;
  std::map<std::string, std::string> env;
  std::vector<std::string> secrets;  // The secrets that the command or the headers use.
  std::map<std::string, std::filesystem::path> mounts;  // Read-only. The key is the target.
};

// The values of a package's settings, and the hosts that those values let it reach. The key of each
// map is the setting's name.
struct PackageValues {
  bool operator==(const PackageValues&) const = default;

  std::map<std::string, std::string> plain;  // Each value is JSON text.
  std::map<std::string, SecretConfig> secrets;
  std::map<std::string, ProviderConfig> providers;
  std::map<std::string, network::Rule> hosts;
  network::Rules allow;
};

// A tool package: first what its package.toml declares, then what the config's [packages.KEY] sets.
struct PackageConfig {
  // A setting without which some tools, or the whole package, are unavailable.
  struct Need {
    bool operator==(const Need&) const = default;

    std::vector<std::string> settings;  // Setting any one of these is enough.
    std::vector<std::string> tools;     // Empty for the whole package.
    std::string description;            // Names the settings in an error message.
  };

  // Returns why the tool is unavailable, or an empty string if it is available. An empty `tool`
  // asks about the whole package.
  std::string WhyAbsent(const std::string& tool) const;

  bool operator==(const PackageConfig&) const = default;

  std::string key;
  std::filesystem::path folder;
  bool built_in = false;
  bool in_sandbox = false;
  bool has_network = true;
  network::Rules hosts;
  std::vector<Need> needs;
  PackageValues defaults;

  bool enabled = true;
  std::string image;
  double timeout = 0;
  PackageValues values;

  // In the config of a tenant that is not granted the package, this is the tenant's name, and
  // `values` holds only the defaults.
  std::string withheld_from;
};

// [sandbox]
struct SandboxDefaults {
  uint64_t memory = 2ULL << 30;
  double cpus = 0;
  uint32_t pids = 1024;
  uint64_t disk = 10ULL << 30;
  std::set<std::string> sandbox_keys;  // Which of the keys above the file sets.
};

// [capacity]. Zero means no limit.
struct CapacityConfig {
  uint32_t sandboxes = 0;
  uint32_t runs = 0;
  uint64_t memory = 0;
  uint64_t disk = 0;
};

// How long records are kept. Times are in seconds, and zero means forever.
struct RetentionConfig {
  double runs = 0;
  double artifacts = 0;
  double audit = 90 * 86400;
  uint32_t audit_entries = 1'000'000;
  uint64_t log_bytes = 64 << 20;
  double stalled_reader = 600;  // How long a backup or an export waits for its client to read.
};

// The limits on automatic checkpoints, which apply to each sandbox separately.
struct CheckpointConfig {
  bool automatic = true;
  uint32_t keep = 100;
  uint64_t space = 10ULL << 30;
};

struct ApiKey {
  bool is_set() const { return !env.empty() || !file.empty(); }

  std::string env;
  std::filesystem::path file;
};

struct GatewayConfig {
  std::string listen;  // Empty if the file has no [gateway].
  ApiKey key;
  std::filesystem::path certificate;
  std::filesystem::path private_key;
  double idle_timeout = 60;
  uint64_t body_limit = 32 << 20;
  std::string ports_listen;
  std::string ports_url;
  bool e2b_internet = true;
};

inline constexpr char kFleetTenant[] = "fleet";

struct FleetConfig {
  std::vector<std::string> urls;  // Empty if the file has no [fleet].
  bool is_local = false;          // Every URL is on loopback.
  std::string name;
  uint32_t max_runs = 8;
  double lease = 30;
  double keep = 30 * 86400;
  std::string user;
  SecretConfig password, token;
  std::filesystem::path credentials, authorities, certificate, private_key;
};

struct TracesConfig {
  std::string endpoint;  // With its path. Empty if the file has no [traces].
  SecretConfig headers;
  std::string service_name = "splox-node";
  bool include_content = false;
};

struct ClientConfig {
  ApiKey key;               // Identifies the client to the HTTP gateway.
  std::string certificate;  // The common name in the client's TLS certificate.
  bool admin = false;

  // The rest applies only to a tenant, and says what the tenant is granted.
  std::set<std::string> secrets, providers, endpoints, mcp, remotes, images, packages, ssh;
  bool debugging = false;
  bool nested = false;
  bool routed = false;
  uint64_t builds =
      0;  // How many bytes the images that it builds may take. Zero: it may build none.
  network::Rules allow;
  SandboxDefaults sandbox;  // These defaults are also the most that it may ask for.
  CapacityConfig capacity;
  std::map<std::string, double> budget;  // US dollars for a "day", a "week" or a "month".
};

// Each key and table that a file names, such as {"node", "pool"}, with the text of its value.
using WrittenKeys = std::map<std::vector<std::string>, std::string>;

// A reload assigns a new value to the node's Config. So a reference to the Config stays valid, but
// one to an entry of its maps does not: copy an entry that you need after a co_await.
struct Config : SandboxDefaults {
  std::filesystem::path path;  // Empty if there is no file.
  WrittenKeys written;

  // [node]
  std::string name;
  std::optional<gid_t> group;
  uint32_t pool = 4;
  uint32_t first_id = 0x70000000;  // Above what systemd and useradd hand out, and below 2^31.
  uint32_t id_ranges = 4094;
  double tool_timeout = 120;
  double hook_timeout = 30;
  double operation_wait = 3600;
  double git_timeout = 600;
  uint64_t git_push_limit = 1ULL << 30;
  uint32_t agent_depth = 4;
  std::filesystem::path packages_dir;
  uint64_t image_limit = 64ULL << 30;
  bool ptrace_needs_debugging = false;
  network::Range subnet = network::Range::Parse("10.213.0.0/16").value();

  CapacityConfig capacity;
  uint64_t reserve = 512 << 20;
  RetentionConfig retention;
  CheckpointConfig checkpoints;

  GatewayConfig gateway;
  FleetConfig fleet;
  TracesConfig traces;

  // [rpc]
  std::string listen;
  std::filesystem::path identity;
  std::map<std::string, ClientConfig> clients;

  std::map<std::string, ProviderConfig> providers;
  std::map<std::string, ProviderConfig> endpoints;
  std::string model_rules;  // JSON.
  std::map<std::string, McpConfig> mcp;
  std::map<std::string, SecretConfig> secrets;
  std::map<std::string, PackageConfig> packages;
  std::map<std::string, RemoteConfig> remotes;
  std::map<std::string, SshConfig> ssh;
};

// Where the node looks for a config if none is named. Empty for a user without a home.
std::filesystem::path DefaultConfigPlace();

// Returns that path if a file is there, and otherwise an empty one.
std::filesystem::path FindDefaultConfig();

// An empty path gives the defaults. An error names the file and the line.
Config LoadConfig(const std::filesystem::path& path);

// The config as a tenant's sandboxes see it: its own defaults and capacity, and only what it is
// granted. A tenant that the file no longer has is granted nothing.
Config ConfigOfTenant(Config config, const std::string& tenant);

// Reads a text file of at most 16 MiB. Drops a byte order mark, and turns each CRLF into LF.
std::string ReadOperatorFile(const std::filesystem::path& path);

// Reads a secret from its file or environment variable. A file's byte order mark and final line
// breaks are dropped, and all else is kept, including CRLFs. Errors name the config's `table`.
std::string ReadSecretValue(const std::string& table, const SecretConfig& secret);

// Reads the headers for the collector of traces, by name, from their file or environment variable.
std::map<std::string, std::string> ReadTraceHeaders(const TracesConfig& traces);

// Reads a key or a token from `file`, or else from the environment `variable`. Returns an empty
// string if neither is named. Errors name the config's `table`, and call the value a `noun`.
std::string ReadCredential(const std::string& table, const std::string& noun,
                           const std::string& variable, const std::filesystem::path& file);

}  // namespace splox
