// SPDX-License-Identifier: GPL-2.0
/* A batch waits only for one that has made more claims than it has, so no cycle can form. */
#include "store/volume.h"

static struct odess_claim *claim_for(struct odess_volume *vol, u64 key)
{
	odess_assert_held(&vol->lock);
	return &vol->claims.table[key % ARRAY_SIZE(vol->claims.table)];
}

static u32 tag_of(u64 key)
{
	return key ^ key >> 32;
}

struct odess_worker *odess_claim_owner(struct odess_worker *w, u64 key)
{
	const struct odess_claim *claim = claim_for(w->vol, key);
	struct odess_worker *owner = &w->vol->workers[claim->worker];

	if (claim->tag != tag_of(key) || owner->batch.claimed <= w->batch.claimed)
		return NULL;
	return owner->batch.serial == claim->serial ? owner : NULL;
}

void odess_claim(struct odess_worker *w, u64 key)
{
	*claim_for(w->vol, key) = (struct odess_claim){
		.tag = tag_of(key),
		.worker = w - w->vol->workers,
		.serial = w->batch.serial,
	};
}

void odess_claims_await(struct odess_worker *owner)
{
	u16 serial = owner->batch.serial;

	while (owner->batch.serial == serial)
		odess_cond_wait(&owner->vol->claims.released, &owner->vol->lock);
}

void odess_claims_release(struct odess_worker *w)
{
	w->batch.serial++;
	w->batch.claimed = ODESS_CLAIMED_NOTHING;
	odess_cond_broadcast(&w->vol->claims.released);
}
