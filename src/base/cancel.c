#include "base/cancel.h"

static _Thread_local struct {
    bool (*wanted)(const void *owner);
    const void *owner;
} question;

void hr_cancel_when(bool (*wanted)(const void *owner), const void *owner)
{
    question.wanted = wanted;
    question.owner = owner;
}

bool hr_cancelled(void)
{
    return question.wanted && question.wanted(question.owner);
}
