// RunPod's REST API, version 2.
#include "support/objects.h"
#include "support/text.h"
#include "targets/cloud/provider.h"

namespace kw {
namespace {

using Object = Value::Object;

class RunPod final : public Provider {
 public:
  using Provider::Provider;

  Result<Value> Order(const Target& target, const std::string& name,
                      const std::string& public_key) const override {
    if (target.settings.image.empty() && target.settings.template_id.empty())
      return Fail("it needs an image that starts sshd, or a template_id");
    Object order{
        {"name", name},
        {"gpu", Object{{"id", TextOr(target.settings.gpu_type_id, "AMD Instinct MI300X OAM")},
                       {"count", target.settings.gpu_count.value_or(1)}}},
        {"disk", target.settings.container_disk_gb.value_or(50)},
        {"ports", Value::List{"22/tcp"}},
        {"startSsh", true},
        {"env", Object{{"PUBLIC_KEY", public_key}}}};
    if (!target.settings.image.empty()) order.push_back({"image", target.settings.image});
    if (!target.settings.template_id.empty())
      order.push_back({"templateId", target.settings.template_id});
    return order;
  }

  std::string Collection() const override { return "/pods"; }

  Instance InstanceOf(const Value& pod) const override {
    Instance instance{PlainText(pod["id"]), PlainText(pod["name"])};
    const std::string_view status = pod["status"].text();
    if (status == "RUNNING") instance.state = Instance::State::kRunning;
    if (IsOneOf(status, {"EXITED", "ERROR"})) instance.state = Instance::State::kFailed;
    if (status == "TERMINATED") instance.state = Instance::State::kGone;
    // Its proxy offers only a terminal.
    if (const Value& direct = pod["ssh"]["direct"]; direct.is_object())
      instance.address = Format("{}@{}:{}", direct["username"].text(), direct["host"].text(),
                                PlainText(direct["port"]));
    return instance;
  }

  Result<std::vector<Instance>> List() const override {
    KW_TRY(const Value reply, api().Get(Collection()));
    if (!reply["pods"].is_list()) return Fail("its list of pods is not understood");
    std::vector<Instance> instances;
    for (const Value& pod : reply["pods"].list()) instances.push_back(InstanceOf(pod));
    return instances;
  }
};

}  // namespace

Result<std::unique_ptr<Provider>> OpenRunPod(const Target& target) {
  KW_TRY(Api api, Api::Open(TextOr(target.settings.api_url, "https://api.runpod.io/v2"),
                            {"RUNPOD_API_KEY", "WAFER_RUNPOD_API_KEY"}));
  return std::make_unique<RunPod>(std::move(api));
}

}  // namespace kw
