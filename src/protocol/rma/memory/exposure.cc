#include "protocol/rma/memory/exposure.h"

namespace roceway::protocol::rma {
namespace {

using What = WindowControl::What;

bool learn_nothing(std::uint64_t /*address*/) noexcept { return false; }

template <typename T, typename Learn>
bool locate_in(Regions<T>& regions, const Layout& layout, const Region*& container, Learn learn) {
  const Bounds bounds = layout.bounds();
  container = regions.find_containing(bounds);
  if (container != nullptr) return true;
  if (bounds.low < 0 || bounds.high > INT64_MAX) return false;
  // A datatype may reach into several regions, with gaps between them.
  for (Layout rest = layout; rest.size() != 0;) {
    if (!regions.cover(rest.take(rest.size()), learn)) return false;
  }
  container = regions.find_containing(bounds);
  return true;
}

}  // namespace

Exposure::~Exposure() {
  own_.for_each([this](Own& region) { deregister(region); });
}

Region Exposure::attach(MutableBytes memory) {
  Own region;
  region.start.address = address_of(memory.data());
  region.size = memory.size();
  if (memory.empty()) {
    empty_.insert(region.start.address);
    return region;
  }
  // What peers may write is never cached, so its key ends with its registration.
  constexpr unsigned kRights = UCT_MD_MEM_ACCESS_REMOTE_PUT | UCT_MD_MEM_ACCESS_REMOTE_GET;

  if (group_.size() > 1 &&
      uct_md_mem_reg(domain_, memory.data(), memory.size(), kRights | UCT_MD_MEM_FLAG_HIDE_ERRORS,
                     &region.registration) == UCS_OK) {
    uct_md_mkey_pack(domain_, region.registration, region.start.key.data());
    region.has_key = 1;
  }
  return own_.add(std::move(region));
}

bool Exposure::detach(std::uint64_t address) {
  Own* const region = own_.find(address);
  if (region == nullptr || region->start.address != address || region->leaving) {
    return !empty_.extract(address).empty();
  }
  region->leaving = true;
  for (const int rank : region->told) {
    group_.send(*group_.find(rank), {.what = What::kForgetRegion, .region = *region});
  }
  while (!region->told.empty()) {
    const int rank = *region->told.begin();
    waiter_.wait(*group_.find(rank), [&] { return !region->told.contains(rank); });
  }
  deregister(*region);
  own_.remove(*region);
  return true;
}

void Exposure::deregister(Own& region) const noexcept {
  if (region.has_key == 0) return;
  uct_md_mem_dereg(domain_, region.registration);
}

bool Exposure::exposes(const Run& run) { return own_.cover(run, learn_nothing); }

bool Exposure::locate(Member& target, const Layout& layout, const Region*& container) {
  if (target.rank == group_.rank()) return locate_in(own_, layout, container, learn_nothing);
  return locate_in(target.attached.known(), layout, container,
                   [&](std::uint64_t address) { return ask(target, address); });
}

bool Exposure::ask(Member& target, std::uint64_t address) {
  const std::uint64_t question = target.attached.ask();
  group_.send(target, {.what = What::kAskRegion, .region = {.start = {address, {}}}});
  waiter_.wait(target, [&] { return target.attached.has_answered(question); });
  return target.attached.known().find(address) != nullptr;
}

bool Exposure::on_control(Member& from, const WindowControl& control) {
  switch (control.what) {
    case What::kAskRegion: {
      WindowControl answer{.what = What::kRegion};
      if (Own* const own = own_.find(control.region.start.address); own && !own->leaving) {
        own->told.insert(from.rank);
        answer.region = static_cast<const Region&>(*own);
      }
      group_.post(from, answer);
      return true;
    }
    case What::kRegion:
      from.attached.on_answer(control.region);
      return true;
    case What::kForgetRegion:
      from.attached.forget(control.region);
      group_.post_after_accesses(from, {.what = What::kRegionForgotten, .region = control.region});
      return true;
    case What::kRegionForgotten: {
      Own* const own = own_.find(control.region.start.address);
      return own != nullptr && own->told.erase(from.rank) == 1;
    }
    default:
      return false;
  }
}

}  // namespace roceway::protocol::rma
