/* What the stages of the spectral route and their host agree on. */
#ifndef ND_FASTSOLVE_STAGES_H
#define ND_FASTSOLVE_STAGES_H

enum {
    ND_PACKET_BYTES = 16, /* the widest access of a thread */
    ND_SECTOR_BYTES = 32, /* columns of the working copy start at multiples of this */
    ND_LINE_BYTES = 128,  /* a column of one of the squares in which a triangle is kept */
    ND_LEAST_ORDER = 64,  /* up to which no triangle is needed */
    ND_STRIP_ROWS = 16,   /* columns of the band's vectors are padded to a multiple of this */
    ND_RECORD_REALS = 10  /* the room for a merge_record */
};

/* A matrix's band is n x 3 and real. The last column has one number: the power of two by which the
 * matrix was divided, or NaN if it was not finite. */
enum { ND_BAND_DIAGONAL, ND_BAND_BESIDE, ND_BAND_UNIT, ND_BAND_COLUMNS };

/* The operands of each stage. */
enum { ND_REDUCE_A, ND_REDUCE_LEFT, ND_REDUCE_RIGHT, ND_REDUCE_BAND, ND_REDUCE_INFO };
enum { ND_MERGE_BAND, ND_MERGE_VALUES, ND_MERGE_RECORDS };
enum { ND_STRIPS_RECORDS, ND_STRIPS_RIGHT, ND_STRIPS_LEFT };
enum { ND_BACK_REFLECTORS, ND_BACK_SOURCE, ND_BACK_TARGET, ND_BACK_PHASES, ND_BACK_INFO };

/* The one integer of the merges and the strips: 0, or the order of a band whose leaves they take.
 */
enum { ND_WHOLE_ORDER };

/* The one integer of the back-transformation. */
typedef enum nd_vector_kind { ND_EIGENVECTORS, ND_RIGHT_VECTORS, ND_LEFT_VECTORS } nd_vector_kind;

#endif
