/* Uploads and downloads of local files, on a disk that loses power. */
#include "clients/storage_local.h"

#include "support/sim_disk.h"
#include "support/test.h"

#include <errno.h>

static const hr_storage *const storage = &hr_local_storage;
static const char file[] = "/out/a b%20\n.txt";

static char *upload(const char *text, hr_error *error)
{
    hr_upload *sending =
        storage->make_folders("/out", error) ? storage->upload(file, ".hidden", error) : NULL;
    if (!sending)
        return NULL;
    char *receipt = storage->send(sending, hr_bytes_of(text), error)
                        ? storage->end_upload(sending, error)
                        : NULL;
    storage->close_upload(sending);
    if (receipt && !storage->sync_uploads("/out", error))
        g_clear_pointer(&receipt, g_free);
    return receipt;
}

static bool publish(const char *receipt, unsigned how, hr_error *error)
{
    return storage->publish(receipt, how, error) && storage->sync_uploads("/out", error);
}

static bool note_entry(void *listing, const hr_file_info *entry)
{
    g_string_append_printf(listing, "%s:%" G_GUINT64_FORMAT ";", entry->name, entry->size);
    return true;
}

static void assert_only_file_holds(const char *text)
{
    hr_error error;
    g_autoptr(GString) listing = g_string_new(NULL);
    g_autofree char *expected = g_strdup_printf("%s:%zu;", strrchr(file, '/') + 1, strlen(text));
    assert_true(storage->browse("/out", note_entry, listing, &error));
    assert_string_equal(listing->str, expected);

    hr_record_input input;
    char contents[64] = "";
    assert_true(hr_storage_open_input(file, &input, &error));
    assert_true(input.read(input.owner, contents, input.size, 0, &error));
    hr_storage_close_input(&input);
    assert_string_equal(contents, text);
}

static void a_power_cut_at_any_step_leaves_one_whole_file(G_GNUC_UNUSED void **state)
{
    for (uint32_t seed = 0; seed < 400; seed++) {
        hr_error error;
        sim_disk_start(seed);
        sim_disk_faults.dies_after = 1 + seed % 20;
        g_autofree char *receipt = upload("first try", &error);
        bool published = receipt && publish(receipt, HR_PUBLISH_FIRST, &error);
        const char *text = receipt ? "first try" : "again";
        sim_disk_restart(true);
        if (!receipt)
            receipt = upload(text, &error);
        assert_true(published || publish(receipt, 0, &error));
        sim_disk_restart(true);
        assert_only_file_holds(text);
        sim_disk_stop();
    }
}

static void publishing_replaces_only_when_asked_and_only_once(G_GNUC_UNUSED void **state)
{
    hr_error error;
    sim_disk_start(1);
    g_autofree char *first = upload("first", &error);
    assert_ptr_equal(hr_storage_for(first, &error), storage);
    assert_true(storage->publish(first, 0, &error));
    g_autofree char *second = upload("second", &error);
    assert_false(storage->publish(second, 0, &error));
    assert_int_equal(error.code, EEXIST);
    assert_true(storage->publish(second, HR_PUBLISH_REPLACE, &error));
    assert_only_file_holds("second");

    assert_true(storage->remove(file, &error));
    assert_true(storage->publish(second, 0, &error));
    assert_false(storage->inspect(file, &(hr_file_info){0}, &error));
    assert_int_equal(error.code, ENOENT);
    sim_disk_stop();
}

static void an_upload_that_vanishes_is_not_published(G_GNUC_UNUSED void **state)
{
    hr_error error;
    sim_disk_start(1);
    g_autofree char *receipt = upload("text", &error);
    assert_true(storage->remove("/out/.hidden", &error));
    assert_false(storage->publish(receipt, HR_PUBLISH_FIRST, &error));
    assert_int_equal(error.code, ENOENT);
    sim_disk_stop();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_power_cut_at_any_step_leaves_one_whole_file),
        cmocka_unit_test(publishing_replaces_only_when_asked_and_only_once),
        cmocka_unit_test(an_upload_that_vanishes_is_not_published),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
