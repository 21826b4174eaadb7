#include "support/test.h"

#include "base/arena.h"
#include "processors/network/sender_names.h"

#include <semaphore.h>

static sem_t may_answer;
static atomic_int lookups;

static char *resolve_when_allowed(const char *address)
{
    lookups++;
    sem_wait(&may_answer);
    return g_strconcat("name-of-", address, NULL);
}

static void wait_for_name(hr_sender_names *names, const char *address, hr_arena *arena)
{
    hr_bytes asked = hr_bytes_of(address);
    while (hr_bytes_equal(hr_sender_name(names, asked, arena), asked))
        g_usleep(1000);
}

static void gives_the_address_until_the_name_is_known(void **state G_GNUC_UNUSED)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_sender_names *names = hr_sender_names_new(resolve_when_allowed);
    lookups = 0;
    assert_bytes_equal(hr_sender_name(names, hr_bytes_of("a"), arena), "a");
    sem_post(&may_answer);
    wait_for_name(names, "a", arena);
    assert_bytes_equal(hr_sender_name(names, hr_bytes_of("a"), arena), "name-of-a");
    assert_int_equal(lookups, 1);
    hr_sender_names_free(names);
}

static void a_dead_resolver_holds_up_nothing(void **state G_GNUC_UNUSED)
{
    g_autoptr(hr_arena) arena = hr_arena_new(NULL);
    hr_sender_names *names = hr_sender_names_new(resolve_when_allowed);
    lookups = 0;
    for (int i = 0; i < 50000; i++) {
        const char *address = hr_arena_printf(arena, "%d", i);
        assert_bytes_equal(hr_sender_name(names, hr_bytes_of(address), arena), address);
    }
    assert_in_range(lookups, 0, 8);
    hr_sender_names_free(names);
    for (int i = 0; i < 8; i++)
        sem_post(&may_answer);
}

int main(void)
{
    sem_init(&may_answer, 0, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_the_address_until_the_name_is_known),
        cmocka_unit_test(a_dead_resolver_holds_up_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
