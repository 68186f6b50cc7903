/* What the blocks of a cluster do together. They differ only in z. Older chips compile these to
 * nothing, and are never given a cluster. */
#pragma once

#include "device.cuh"

constexpr int MOST_CLUSTER_BLOCKS = 16;

/* What one instruction sends. */
struct __align__(16) letter {
    int words[4];
};

#ifdef ND_EMULATED

ND_INLINE void sync_cluster() { nd_running->meet(nd_running, ND_MEET_CLUSTER_BARRIER, 0, 0, 0); }

struct mailbox {
    int owed;
    bool is_counted, parity;

    ND_INLINE void open() { *this = {}; }
    ND_INLINE void expect(int letters) { is_counted = true, settle(letters); }

    ND_INLINE void send(int rank, letter *slot, letter own) {
        memcpy(nd_running->shared_in(nd_running, rank, slot), &own, sizeof(letter));
        mailbox other, *at = (mailbox *)nd_running->shared_in(nd_running, rank, this);
        memcpy(&other, (void *)at, sizeof other);
        other.settle(-1);
        memcpy((void *)at, &other, sizeof other);
    }

    ND_INLINE void wait(int round) {
        while (*(volatile bool *)&parity == round % 2) __nanosleep(0);
    }

    ND_INLINE void settle(int letters) {
        owed += letters;
        if (is_counted && owed == 0) is_counted = false, parity = !parity;
    }
};

#else

#if __CUDA_ARCH__ >= 900
#define ND_CLUSTER_ASM(...) asm volatile(__VA_ARGS__ : "memory")
#else
#define ND_CLUSTER_ASM(...)
#endif

/* For all the cluster's threads. It orders global memory too, which makes it slow. */
ND_INLINE void sync_cluster() {
    ND_CLUSTER_ASM("barrier.cluster.arrive; barrier.cluster.wait;" ::);
}

/* Counts the letters that come to a block, in rounds from 0. It is in shared memory. No letter of a
 * round may be sent until every thread has stopped waiting for the round before, so two mailboxes
 * take turns. A block waits for all its letters before it ends. The cluster has at least two
 * blocks. */
struct mailbox {
    unsigned long long state;

    static ND_INLINE unsigned address_of(void *shared) { return __cvta_generic_to_shared(shared); }

    /* For one thread, before a sync_cluster. */
    ND_INLINE void open() {
        ND_CLUSTER_ASM("mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;"
                       :
                       : "r"(address_of(this)));
    }

    /* For one thread in each round, before or after the letters come. */
    ND_INLINE void expect(int letters) {
        ND_CLUSTER_ASM("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                       :
                       : "r"(address_of(this)), "r"(letters * int(sizeof(letter))));
    }

    /* To the block whose z is `rank`, where it has this mailbox and this shared slot. */
    ND_INLINE void send(int rank, letter *slot, letter own) {
        ND_CLUSTER_ASM(
            "{ .reg .b32 slot, box;"
            "mapa.shared::cluster.u32 slot, %0, %2; mapa.shared::cluster.u32 box, %1, %2;"
            "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32"
            " [slot], {%3, %4, %5, %6}, [box]; }"
            :
            : "r"(address_of(slot)), "r"(address_of(this)), "r"(rank), "r"(own.words[0]),
              "r"(own.words[1]), "r"(own.words[2]), "r"(own.words[3]));
    }

    ND_INLINE void wait(int round) {
        ND_CLUSTER_ASM(
            "{ .reg .pred done; again:"
            "mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra again; }"
            :
            : "r"(address_of(this)), "r"(round % 2));
    }
};

#endif
