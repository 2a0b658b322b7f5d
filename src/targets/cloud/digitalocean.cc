// DigitalOcean's API, which AMD's developer cloud serves too.
#include <algorithm>

#include "support/objects.h"
#include "support/text.h"
#include "targets/cloud/provider.h"

namespace kw {
namespace {

using Object = Value::Object;

std::string SizeOf(const Target& target) {
  return TextOr(target.settings.size_slug, "gpu-mi300x1-192gb-devcloud");
}
bool IsAmdCloud(const Target& target) { return SizeOf(target).ends_with("-devcloud"); }

// Without its type and comment.
std::string_view KeyItself(std::string_view public_key) {
  TakeWord(public_key);
  return TakeWord(public_key);
}

class DigitalOcean final : public Provider {
 public:
  using Provider::Provider;

  Result<Value> Order(const Target& target, const std::string& name,
                      const std::string& public_key) const override {
    KW_TRY(const Value key, KeyId(public_key));
    return Object{{"name", name},
                  {"region", TextOr(target.settings.region, "atl1")},
                  {"size", SizeOf(target)},
                  {"image", TextOr(target.settings.image,
                                   IsAmdCloud(target) ? "amd-pytorchrocm7" : "gpu-amd-base")},
                  {"ssh_keys", Value::List{key}}};
  }

  std::string Collection() const override { return "/droplets"; }

  Instance InstanceOf(const Value& reply) const override {
    const Value& droplet = reply["droplet"].is_object() ? reply["droplet"] : reply;
    Instance instance{PlainText(droplet["id"]), PlainText(droplet["name"])};
    if (droplet["status"] == "active") instance.state = Instance::State::kRunning;
    // One that is off is still paid for.
    if (IsOneOf(droplet["status"].text(), {"off", "archive"}))
      instance.state = Instance::State::kFailed;
    for (const Value& network : droplet["networks"]["v4"].list()) {
      if (network["type"] == "public")
        instance.address = Format("root@{}", network["ip_address"].text());
    }
    return instance;
  }

  Result<std::vector<Instance>> List() const override {
    std::vector<Instance> instances;
    // Each list leaves out the other's droplets.
    for (const char* path : {"/droplets?type=gpus&", "/droplets?"}) {
      KW_TRY(const Value::List droplets, AllPages(path, "droplets"));
      for (const Value& droplet : droplets) instances.push_back(InstanceOf(droplet));
    }
    return instances;
  }

 private:
  // Counts the pages itself, so that the token goes to no address that a reply names.
  Result<Value::List> AllPages(const std::string& path, std::string_view member) const {
    constexpr int kMaxPages = 1000;
    Value::List items;
    for (int page = 1; page <= kMaxPages; ++page) {
      KW_TRY(const Value reply, api().Get(Format("{}per_page=200&page={}", path, page)));
      if (!reply[member].is_list()) break;
      std::ranges::copy(reply[member].list(), std::back_inserter(items));
      if (reply["links"]["pages"]["next"].is_null()) return items;
    }
    return Fail("its list of {} is not understood", member);
  }

  Result<Value> KeyId(const std::string& public_key) const {
    KW_TRY(const Value::List keys, AllPages("/account/keys?", "ssh_keys"));
    for (const Value& key : keys) {
      if (KeyItself(key["public_key"].text()) == KeyItself(public_key)) return key["id"];
    }
    const ApiReply added = api().Call("POST", "/account/keys",
                                      Object{{"name", "kernwright"}, {"public_key", public_key}});
    if (!added.succeeded()) return Fail("{}", added.complaint);
    return added.body["ssh_key"]["id"];
  }
};

}  // namespace

Result<std::unique_ptr<Provider>> OpenDigitalOcean(const Target& target) {
  const char* usual =
      IsAmdCloud(target) ? "https://api.devcloud.amd.com/v2" : "https://api.digitalocean.com/v2";
  KW_TRY(Api api, Api::Open(TextOr(target.settings.api_url, usual),
                            {"DIGITALOCEAN_TOKEN", "DIGITALOCEAN_ACCESS_TOKEN",
                             "WAFER_AMD_DIGITALOCEAN_API_KEY"}));
  return std::make_unique<DigitalOcean>(std::move(api));
}

}  // namespace kw
