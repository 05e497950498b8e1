/* Intervals, whose local ends are the job's queries. */
#include "geometry/rows.h"

static void cut_one(Job *job, int64_t piece) {
    const Rows cuts = job_rows(job, piece);
    double low = job->pieces.ends[2 * piece], high = job->pieces.ends[2 * piece + 1];
    for (int64_t row = 0; row < cuts.count; row++) {
        const double slope = cuts.normals[row];
        double allowance;
        const double offset = local_offset(&cuts, row, job->pieces.origins + piece, 1, &allowance);
        const double least = slope ? smaller(slope * low, slope * high) : 0;
        if (least > offset + allowance || offset == -INFINITY) return;
        if (slope > 0) high = smaller(high, larger(low, offset / slope));
        if (slope < 0) low = larger(low, smaller(high, offset / slope));
    }
    job_tick(job, 10 * cuts.count);
    *EXTEND(job, 0, int64_t, 1) = piece;
    copy(EXTEND(job, 1, double, 2), (double[]){low, high}, 2);
}

void interval_cut(Job *job) { job_each(job, cut_one); }
