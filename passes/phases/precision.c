/* The two phases of --dtype: to float32 before the rules, and to half precision after all that makes nodes. */
#include "passes/phases/steps.h"

#include "passes/driver.h"
#include "passes/precision/precision.h"

#include <inttypes.h>

enum { FIRST_OPSET_WITH_CAST_TO = 6, FIRST_OPSET_WITH_BFLOAT16 = 13, OPSET_WITH_ALL_BFLOAT16 = 22 };

static void refuse_unmeetable(const Job *job)
{
    const Settings *settings = job->settings;
    const Target *target = &job->options->target;
    int64_t opset = target->opset ? target->opset : job->model->opsets.onnx;
    int64_t needed = settings->dtype == TYPE_BFLOAT16 ? FIRST_OPSET_WITH_BFLOAT16 : FIRST_OPSET_WITH_CAST_TO;
    if (opset < needed || opset > domain_infos[DOMAIN_ONNX].newest_opset)
        job_fall_short(job, "%s needs an opset from %" PRId64 " to %d, not %" PRId64 "; add --target-opset %d",
                       element_name(settings->dtype), needed, domain_infos[DOMAIN_ONNX].newest_opset, opset,
                       OPSET_WITH_ALL_BFLOAT16);
    if (target->lacks_types & type_bit(settings->dtype))
        job_fall_short(job, "the target has no %s", element_name(settings->dtype));
    if (job->model->has_training)
        job_fall_short(job, "the model has training graphs, whose precision cannot be converted");
}

void widen_phase(Job *job, Optimizer *optimizer)
{
    static const ElementType halves[] = {TYPE_FLOAT16, TYPE_BFLOAT16};
    const Settings *settings = job->settings;
    if (!settings->dtype && (settings->keep_io_types || settings->kept_fp32.count))
        job_refuse(job, "%s needs --dtype", settings->keep_io_types ? "--keep-io-types" : "--keep-fp32");
    if (!settings->dtype)
        return;
    refuse_unmeetable(job);
    Driver *driver = driver_new(optimizer, job->options->level);
    settle(driver);
    job->history->precision = (Precision){settings->dtype, measure_shares(job)};
    for (int i = 0; i < COUNT_OF(halves); i++) {
        if (halves[i] != settings->dtype) {
            widen_precision(job, optimizer, halves[i]);
            settle(driver);
        }
    }
}

void narrow_phase(Job *job, Optimizer *optimizer)
{
    ElementType type = job->settings->dtype;
    Precision *precision = &job->history->precision;
    if (type && type != TYPE_FLOAT) {
        narrow_precision(job, optimizer, type);
        tidy_phase(job, optimizer);
    }
    if (type)
        precision->after = measure_shares(job);
    if (type == TYPE_BFLOAT16 && job->model->opsets.onnx < OPSET_WITH_ALL_BFLOAT16 &&
        precision->after.half_products < precision->after.products)
        log_line(job, ONNXFOLD_LOG_NOTICE,
                 "convolutions, pools and recurrent layers have bfloat16 only from opset %d; add --target-opset %d",
                 OPSET_WITH_ALL_BFLOAT16, OPSET_WITH_ALL_BFLOAT16);
}
