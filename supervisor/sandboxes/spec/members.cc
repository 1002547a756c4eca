#include "supervisor/sandboxes/spec/members.h"

#include "base/errors.h"

namespace splox {
namespace {

using SpecReader = rpc::SandboxSpec::Reader;
using SpecBuilder = rpc::SandboxSpec::Builder;

constexpr size_t kMostMounts = 64;

MountSpec ReadMount(rpc::Mount::Reader wire) {
  return {FromWire(wire.getSource()), FromWire(wire.getTarget()), wire.getWritable()};
}

void WriteMount(const MountSpec& mount, rpc::Mount::Builder wire) {
  wire.setSource(AsText(mount.source));
  wire.setTarget(AsText(mount.target));
  wire.setWritable(mount.writable);
}

void WriteMounts(const std::vector<MountSpec>& mounts, capnp::List<rpc::Mount>::Builder wire) {
  for (size_t i = 0; i < mounts.size(); ++i) WriteMount(mounts[i], wire[i]);
}

void WriteVariables(const Variables& variables, capnp::List<rpc::Variable>::Builder wire) {
  for (size_t i = 0; const auto& [name, value] : variables) {
    wire[i].setName(AsText(name));
    wire[i++].setValue(AsData(value));
  }
}

}  // namespace

std::vector<MountSpec> ReadMounts(capnp::List<rpc::Mount>::Reader wire) {
  if (wire.size() > kMostMounts) Fail("a sandbox takes at most 64 mounts, and as many volumes");
  std::vector<MountSpec> mounts;
  for (const auto mount : wire) mounts.push_back(ReadMount(mount));
  return mounts;
}

SpecMember HarnessMember() {
  return SpecMember::Of<&Spec::harness>(
      {"harness.source", "harness.target", "harness.writable"},
      [](SpecReader wire, Spec& spec) {
        if (wire.getHarness().hasSource()) spec.harness = ReadMount(wire.getHarness());
      },
      [](const Spec& spec, SpecBuilder wire) {
        if (spec.harness) WriteMount(*spec.harness, wire.initHarness());
      });
}

SpecMember MountsMember() {
  return SpecMember::Of<&Spec::mounts>(
      {"mounts.source", "mounts.target", "mounts.writable"},
      [](SpecReader wire, Spec& spec) { spec.mounts = ReadMounts(wire.getMounts()); },
      [](const Spec& spec, SpecBuilder wire) {
        WriteMounts(spec.mounts, wire.initMounts(spec.mounts.size()));
      });
}

SpecMember HarnessGitMember() {
  return SpecMember::Of<&Spec::harness_git>(
      {"harnessGit.url", "harnessGit.ref"},
      [](SpecReader wire, Spec& spec) {
        const auto source = wire.getHarnessGit();
        if (source.getUrl().size() == 0) return;
        spec.harness_git = {FromWire(source.getUrl()), FromWire(source.getRef())};
      },
      [](const Spec& spec, SpecBuilder wire) {
        if (spec.harness_git.url.empty()) return;
        auto source = wire.initHarnessGit();
        source.setUrl(AsText(spec.harness_git.url));
        source.setRef(AsText(spec.harness_git.ref));
      });
}

SpecMember SecretsMember() {
  return SpecMember::Of<&Spec::secrets>(
      {"secrets"},
      [](SpecReader wire, Spec& spec) {
        for (const auto key : wire.getSecrets()) spec.secrets.insert(FromWire(key));
      },
      [](const Spec& spec, SpecBuilder wire) {
        auto secrets = wire.initSecrets(spec.secrets.size());
        for (size_t i = 0; const std::string& key : spec.secrets) secrets.set(i++, AsText(key));
      });
}

SpecMember NetworkMember() {
  return SpecMember::Of<&Spec::network>(
      {"network", "allow"},
      [](SpecReader wire, Spec& spec) { spec.network = NetworkSpec::Read(wire); },
      [](const Spec& spec, SpecBuilder wire) { spec.network.Write(wire); });
}

SpecMember EnvMember() {
  return SpecMember::Of<&Spec::env>(
      {"env.name", "env.value"},
      [](SpecReader wire, Spec& spec) { spec.env = ReadVariables(wire.getEnv()); },
      [](const Spec& spec, SpecBuilder wire) {
        WriteVariables(spec.env, wire.initEnv(spec.env.size()));
      });
}

SpecMember LabelsMember() {
  return SpecMember::Of<&Spec::labels>(
      {"labels.key", "labels.value"},
      [](SpecReader wire, Spec& spec) { spec.labels = ReadLabels(wire.getLabels()); },
      [](const Spec& spec, SpecBuilder wire) {
        auto labels = wire.initLabels(spec.labels.size());
        for (size_t i = 0; const auto& [key, value] : spec.labels) {
          labels[i].setKey(AsText(key));
          labels[i++].setValue(AsText(value));
        }
      });
}

SpecMember VolumesMember() {
  return SpecMember::Of<&Spec::volumes>(
      {"volumes.source", "volumes.target", "volumes.writable"},
      [](SpecReader wire, Spec& spec) { spec.volumes = ReadMounts(wire.getVolumes()); },
      [](const Spec& spec, SpecBuilder wire) {
        WriteMounts(spec.volumes, wire.initVolumes(spec.volumes.size()));
      });
}

SpecMember LoginMember() {
  return SpecMember::Of<&Spec::login>(
      {"login.name", "login.uid", "login.gid", "login.groups", "login.home", "login.workdir"},
      [](SpecReader wire, Spec& spec) {
        if (!wire.hasLogin()) return;
        const auto login = wire.getLogin();
        spec.login = {FromWire(login.getName()),
                      login.getUid(),
                      login.getGid(),
                      {},
                      FromWire(login.getHome()),
                      FromWire(login.getWorkdir())};
        for (const uint32_t group : login.getGroups()) spec.login.groups.push_back(group);
      },
      [](const Spec& spec, SpecBuilder wire) {
        if (spec.login == jail::Login()) return;
        auto login = wire.initLogin();
        login.setName(AsText(spec.login.name));
        login.setUid(spec.login.uid);
        login.setGid(spec.login.gid);
        login.setGroups(kj::arrayPtr(spec.login.groups.data(), spec.login.groups.size()));
        login.setHome(AsText(spec.login.home));
        login.setWorkdir(AsText(spec.login.workdir));
      });
}

SpecMember ServicesMember() {
  return SpecMember::Of<&Spec::services>(
      {"services.name", "services.command", "services.cwd", "services.env.name",
       "services.env.value", "services.user"},
      [](SpecReader wire, Spec& spec) {
        for (const auto service : wire.getServices()) {
          spec.services[FromWire(service.getName())] = {
              FromWire(service.getCommand()), FromWire(service.getCwd()),
              ReadVariables(service.getEnv()), FromWire(service.getUser())};
        }
      },
      [](const Spec& spec, SpecBuilder wire) {
        auto services = wire.initServices(spec.services.size());
        for (size_t i = 0; const auto& [name, service] : spec.services) {
          auto each = services[i++];
          each.setName(AsText(name));
          each.setCommand(AsText(service.command));
          each.setCwd(AsText(service.cwd));
          WriteVariables(service.env, each.initEnv(service.env.size()));
          each.setUser(AsText(service.user));
        }
      });
}

}  // namespace splox
