#include <gtest/gtest.h>

#include <algorithm>

#include "base/errors.h"
#include "supervisor/sandboxes/spec/fields.h"
#include "supervisor/sandboxes/spec/imported.h"
#include "supervisor/sandboxes/spec/prebuilt.h"
#include "supervisor/sandboxes/spec/tenant_limits.h"

namespace splox {
namespace {

using FieldNames = std::vector<std::string>;

// Sets every field, though no sandbox could have three harnesses.
Spec FullSpec() {
  return {.image = "debian",
          .harness = MountSpec{"/srv/harness", "/home/user/harness", true},
          .harness_git = {"https://example.test/harness", "main"},
          .mounts = {{"/srv/data", "/mnt/data", true}},
          .limits = {64 << 20, 1.5, 100},
          .disk_bytes = 32 << 20,
          .env = {{"A", "b"}},
          .debugging = true,
          .secrets = {"TOKEN"},
          .labels = {{"team", "red"}},
          .idle_seconds = 5,
          .own_harness = true,
          .network = {rpc::Network::ALLOW, {network::Rule::Parse("example.test")}},
          .image_id = "abc",
          .memory_scope = "shared",
          .copy_of = "/srv/copy"};
}

// The sorted names of the fields for which `holds` is true of `base` with that one field set.
FieldNames FieldsWhere(const std::function<bool(const Spec&)>& holds, const Spec& base = {}) {
  FieldNames names;
  for (const SpecField& field : AllSpecFields()) {
    Spec spec = base;
    field.member.merge(spec, FullSpec());
    if (field.member.is_set(spec) && holds(spec)) names.push_back(field.member.name());
  }
  std::ranges::sort(names);
  return names;
}

std::string RefusalOf(const std::function<void()>& attempt) {
  try {
    attempt();
  } catch (...) {
    return CurrentFailure();
  }
  return "";
}

TEST(SpecFieldsTest, EveryFieldOfTheSchemaHasARow) {
  EXPECT_EQ(FieldsWithoutRow(AllSpecFields()), FieldNames())
      << "Describe these in supervisor/sandboxes/spec/fields.cc.";
}

TEST(SpecFieldsTest, AFieldWithoutARowIsFoundAndRefused) {
  std::vector<SpecField> fields(AllSpecFields().begin(), AllSpecFields().end());
  for (SpecField& field : fields) {
    std::erase(field.member.schema_fields, "mounts.writable");
    std::erase(field.member.schema_fields, "debugging");
  }
  const FieldNames missing = FieldsWithoutRow(fields);
  ASSERT_EQ(missing, (FieldNames{"mounts.writable", "debugging"}));

  capnp::MallocMessageBuilder message;
  auto wire = message.initRoot<rpc::SandboxSpec>();
  const auto read = [&] { RefuseFields(wire, missing); };
  wire.setPids(100);
  EXPECT_EQ(RefusalOf(read), "");
  wire.setDebugging(true);
  EXPECT_NE(RefusalOf(read).find("\"debugging\""), std::string::npos);
  wire.initMounts(1);
  EXPECT_NE(RefusalOf(read).find("\"mounts.writable\""), std::string::npos);
}

TEST(SpecFieldsTest, ARowThatDecidesNothingAllowsNothing) {
  const SpecField fields[] = {{.member = SpecMember::Scalar<&Spec::idle_seconds>("idleSeconds")}};
  const Grants grants(Config(), "team");
  const Spec unset{.harness = MountSpec{"/srv/harness"}};
  Spec set = unset;
  set.idle_seconds = 5;

  EXPECT_EQ(RefusalOf([&] { CheckAsked(grants, unset, fields); }), "");
  EXPECT_EQ(RefusalOf([&] { CheckAsked(grants, set, fields); }),
            "only an admin may set \"idleSeconds\" in a sandbox's spec.");
  for (const PrebuiltKind kind : {PrebuiltKind::kPooled, PrebuiltKind::kSpare}) {
    EXPECT_TRUE(CanBePrebuilt(unset, kind, fields));
    EXPECT_FALSE(CanBePrebuilt(set, kind, fields));
    EXPECT_FALSE(BuildsTheSame(unset, set, kind, fields));
  }
  EXPECT_EQ(RemoveUntrustedFields(set, {}, fields), FieldNames{"idleSeconds"});
  EXPECT_EQ(set.idle_seconds, 0);
}

TEST(SpecFieldsTest, EveryFieldSurvivesTheStore) {
  const Spec read = Deserialize<rpc::SandboxSpec>(SerializeSpec(FullSpec()), ReadSpec);
  for (const SpecField& field : AllSpecFields()) {
    EXPECT_TRUE(field.member.is_same(read, FullSpec())) << field.member.name();
  }
}

TEST(SpecFieldsTest, ATenantWithoutGrantsCannotReachTheHost) {
  const Grants grants(Config(), "team");
  const auto is_refused = [&](const Spec& spec) {
    return !RefusalOf([&] { CheckAsked(grants, spec); }).empty();
  };
  EXPECT_EQ(FieldsWhere(is_refused),
            (FieldNames{"debugging", "harness", "image", "mounts", "network"}));
}

TEST(SpecFieldsTest, APooledSandboxServesOnlyWhatItWasBuiltWithOrCanTakeLater) {
  constexpr PrebuiltKind kKind = PrebuiltKind::kPooled;
  EXPECT_EQ(FieldsWhere([](const Spec& spec) { return !CanBePrebuilt(spec, kKind); }),
            (FieldNames{"harness", "harnessGit", "mounts", "ownHarness", "secrets"}));
  EXPECT_EQ(
      FieldsWhere([](const Spec& spec) { return BuildsTheSame({}, spec, kKind); }),
      (FieldNames{"copyOf", "env", "idleSeconds", "image", "labels", "memoryScope", "network"}));
}

TEST(SpecFieldsTest, ASpareServesOnlyWhatItWasBuiltWithOrCanTakeLater) {
  constexpr PrebuiltKind kKind = PrebuiltKind::kSpare;
  Spec base{.harness = MountSpec{"/srv/other"}};
  EXPECT_EQ(FieldsWhere([](const Spec& spec) { return !CanBePrebuilt(spec, kKind); }, base),
            (FieldNames{"harnessGit", "ownHarness", "secrets"}));
  EXPECT_EQ(FieldsWhere([&](const Spec& spec) { return BuildsTheSame(base, spec, kKind); }, base),
            (FieldNames{"idleSeconds", "labels", "memoryScope"}));
  base.network.kind = rpc::Network::ROUTED;
  EXPECT_FALSE(CanBePrebuilt(base, kKind));
}

TEST(SpecFieldsTest, AnUntrustedArchiveCarriesNoAccess) {
  const auto is_removed = [](const Spec& archived) {
    Spec imported = archived;
    RemoveUntrustedFields(imported, {});
    return SerializeSpec(imported) != SerializeSpec(archived);
  };
  EXPECT_EQ(FieldsWhere(is_removed), (FieldNames{"copyOf", "debugging", "harness", "harnessGit",
                                                 "memoryScope", "mounts", "network", "secrets"}));
}

TEST(SpecFieldsTest, ImportOptionsReplaceValuesAndAddToVariables) {
  Spec spec{.harness_git = {"https://example.test/harness"},
            .limits = {64 << 20, 0, 100},
            .env = {{"A", "old"}, {"B", "old"}},
            .image_id = "abc"};
  ApplyImportOptions(spec, {.harness = MountSpec{"/srv/harness"},
                            .limits = {.pids = 200},
                            .env = {{"B", "new"}},
                            .image_id = "other",
                            .copy_of = "/srv/other"});
  const Spec expected{.harness = MountSpec{"/srv/harness"},
                      .limits = {64 << 20, 0, 200},
                      .env = {{"A", "old"}, {"B", "new"}},
                      .image_id = "abc"};
  EXPECT_EQ(SerializeSpec(spec), SerializeSpec(expected));
}

TEST(SpecFieldsTest, TheAuditLogNamesAllAccess) {
  EXPECT_EQ(DescribeAccess(FullSpec()),
            "mount /srv/harness:rw, mount /srv/data:rw, git https://example.test/harness, secret "
            "TOKEN, image debian, net allow example.test, memory scope shared, debugging");
}

}  // namespace
}  // namespace splox
