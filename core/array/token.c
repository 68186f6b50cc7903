#include "token.h"

typedef struct token_state {
    nd_stamp stamp;
    nd_owner_shard *shard;
    void *object;
} token_state;

void *nd_token_create(nd_runtime *rt, void *object) {
    nd_owner_shard *shard = nd_owners_lock_shard(&rt->owners);
    token_state *self = nd_slot_take(&shard->slots);
    nd_lock_give(&shard->lock);
    if (self) *self = (token_state){(nd_stamp)self, shard, object};
    return self;
}

void *nd_token_object(const char *operation, const nd_handle_kind *kind, const void *token) {
    const token_state *self = token;
    if (self && nd_stamp_is_live(&self->stamp)) return self->object;
    if (self)
        nd_set_stale_error(operation, kind, &self->stamp);
    else
        nd_fail_null(operation);
    return NULL;
}

void nd_token_release(void *token) {
    token_state *self = token;
    nd_owner_shard *shard = self->shard;
    nd_lock_take(&shard->lock);
    nd_slot_give(&shard->slots, &self->stamp, ND_END_RELEASE);
    nd_lock_give(&shard->lock);
}
