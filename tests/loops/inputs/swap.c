/* Prints how many items got the new value back from a conditional swap. Each form is masked by another vectoriser. */
#include <ferry/ferry.h>
#include <stdio.h>

enum { count = 1024 };

struct job {
  double held[count], fresh[count], old[count];
};

static void swap_one(size_t i, void* context) {
  struct job* job = context;
  double was = -1;
  if (job->fresh[i] > 0) {
    was = job->held[i];
    job->held[i] = job->fresh[i];
  }
  job->old[i] = was;
}

__attribute__((noinline)) void swap_all(double* restrict held, const double* restrict fresh, double* restrict old,
                                        size_t length) {
  for (size_t i = 0; i < length; ++i) {
    double was = -1;
    if (fresh[i] > 0) {
      was = held[i];
      held[i] = fresh[i];
    }
    old[i] = was;
  }
}

static void swap_in_one_item(size_t i, void* context) {
  struct job* job = context;
  swap_all(job->held, job->fresh, job->old, count - i);
}

int main(void) {
  static struct job job;
  for (int form = 0; form < 3; ++form) {
    for (int i = 0; i < count; ++i) job.held[i] = 100 + i, job.fresh[i] = i % 2 ? 7 : 0;
    if (form == 0 && ferry_for_each(count, swap_one, &job)) return 1;
    if (form == 1 && ferry_for_each(1, swap_in_one_item, &job)) return 1;
    if (form == 2) swap_all(job.held, job.fresh, job.old, count);
    int wrong = 0;
    for (int i = 0; i < count; ++i) wrong += job.old[i] != (i % 2 ? 100 + i : -1);
    printf("%d ", wrong);
  }
}
