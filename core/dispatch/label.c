/* How a call appears in a trace. */
#include "dispatch.h"

#include "names.h"
#include "trace.h"

#include <inttypes.h>
#include <string.h>

void nd_label_call(nd_label *label, const char *operation, const nd_primitive *primitive,
                   const nd_call *call) {
    if (!strstr(operation, primitive->name))
        nd_text_append(label->name, sizeof label->name, "%s: %s", operation, primitive->name);

    char *detail = label->detail;
    for (int i = 0; i < ND_MAX_OPERANDS; i++) {
        const nd_operand *operand = &call->operands[i];
        if (!operand->dtype) continue;
        nd_text extents = call->axes
                              ? nd_extents_text(call->axes[i].rank, call->axes[i].extents)
                              : nd_extents_text(2, (int64_t[]){operand->rows, operand->columns});
        nd_text_append(detail, sizeof label->detail, "%s%s %s", detail[0] ? ", " : "",
                       nd_dtype_name(operand->dtype), extents.text);
    }
    if (call->batch > 1)
        nd_text_append(detail, sizeof label->detail, "; a batch of %" PRId64, call->batch);
}
