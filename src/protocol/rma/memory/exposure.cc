#include "protocol/rma/memory/exposure.h"

namespace roceway::protocol::rma {
namespace {

using What = Signal::What;

bool learn_nothing(std::uint64_t /*address*/) noexcept { return false; }

template <typename T, typename Learn>
bool locate_in(Regions<T>& regions, const Layout& layout, const Region*& holder, Learn learn) {
  const Bounds bounds = layout.bounds();
  holder = regions.holder_of(bounds);
  if (holder != nullptr) return true;
  if (bounds.low < 0 || bounds.high > INT64_MAX) return false;
  // A datatype may reach into several regions, with gaps between them.
  for (Layout rest = layout; rest.size() != 0;) {
    if (!regions.cover(rest.take(rest.size()), learn)) return false;
  }
  holder = regions.holder_of(bounds);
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
  uct_md_h domain = roster_.service.ledger.ifaces.network().domain();
  if (roster_.size > 1 &&
      uct_md_mem_reg(domain, memory.data(), memory.size(), kRights | UCT_MD_MEM_FLAG_HIDE_ERRORS,
                     &region.registration) == UCS_OK) {
    uct_md_mkey_pack(domain, region.registration, region.start.key.data());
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
    roster_.send(*roster_.find(rank), {.what = What::kForgetRegion, .region = *region});
  }
  while (!region->told.empty()) {
    const int rank = *region->told.begin();
    roster_.wait(*roster_.find(rank), [&] { return !region->told.contains(rank); });
  }
  deregister(*region);
  own_.remove(*region);
  return true;
}

void Exposure::deregister(Own& region) const noexcept {
  if (region.has_key == 0) return;
  uct_md_mem_dereg(roster_.service.ledger.ifaces.network().domain(), region.registration);
}

bool Exposure::exposes(const Run& run) { return own_.cover(run, learn_nothing); }

bool Exposure::locate(Member& target, const Layout& layout, const Region*& holder) {
  if (target.rank == roster_.rank) return locate_in(own_, layout, holder, learn_nothing);
  return locate_in(target.regions, layout, holder,
                   [&](std::uint64_t address) { return ask(target, address); });
}

bool Exposure::ask(Member& target, std::uint64_t address) {
  const std::uint64_t question = ++target.regions_asked;
  roster_.send(target, {.what = What::kAskRegion, .region = {.start = {address, {}}}});
  roster_.wait(target, [&] { return target.regions_answered >= question; });
  return target.regions.find(address) != nullptr;
}

bool Exposure::on_signal(Member& from, const Signal& signal) {
  switch (signal.what) {
    case What::kAskRegion: {
      Signal answer{.what = What::kRegion};
      if (Own* const own = own_.find(signal.region.start.address); own && !own->leaving) {
        own->told.insert(from.rank);
        answer.region = static_cast<const Region&>(*own);
      }
      roster_.post(from, answer);
      return true;
    }
    case What::kRegion:
      ++from.regions_answered;
      if (signal.region.size != 0) from.regions.add(signal.region);
      return true;
    case What::kForgetRegion:
      from.regions.remove(signal.region);
      roster_.post_after_accesses(from, {.what = What::kRegionForgotten, .region = signal.region});
      return true;
    case What::kRegionForgotten: {
      Own* const own = own_.find(signal.region.start.address);
      return own != nullptr && own->told.erase(from.rank) == 1;
    }
    default:
      return false;
  }
}

}  // namespace roceway::protocol::rma
