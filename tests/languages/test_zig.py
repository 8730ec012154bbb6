"""Real runs of `check` on Zig, with and without a build script."""

import pytest
import support

from verifygate.languages.syntax.tool_run import ToolRun
from verifygate.languages.zig.targets import check_targets

BUILD = """
    const std = @import("std");

    pub fn build(b: *std.Build) void {
        const target = b.standardTargetOptions(.{});
        const module = b.createModule(.{ .root_source_file = b.path("src/root.zig"), .target = target });
        b.step("test", "Run the tests").dependOn(&b.addRunArtifact(b.addTest(.{ .root_module = module })).step);
    }
"""
BASE = {
    "build.zig": BUILD,
    "src/root.zig": 'test {\n    _ = @import("shop/label.zig");\n}\n',
    "src/shop/label.zig": "pub fn width(wanted: ?u8) u8 {\n    return wanted.?;\n}\n",
}
HEAD = {
    "src/shop/label.zig": """
        const std = @import("std");
        const testing = std.testing;

        pub fn width(wanted: ?u8) u8 {
            return wanted orelse 8;
        }

        pub fn pair(gpa: std.mem.Allocator) ![]const *u8 {
            const first = try gpa.create(u8);
            errdefer gpa.destroy(first);
            return gpa.dupe(*u8, &.{first});
        }

        pub fn copy(gpa: std.mem.Allocator, name: []const u8) ![]u8 {
            return gpa.dupe(u8, name);
        }

        fn pairAndFree(gpa: std.mem.Allocator) !void {
            const both = try pair(gpa);
            gpa.destroy(both[0]);
            gpa.free(both);
        }

        test "should fall back when no width is wanted" {
            try testing.expectEqual(8, width(null));
        }

        test "should keep a wanted width" {
            try testing.expectEqual(3, width(3));
        }

        test "should free the first when the second fails" {
            try testing.checkAllAllocationFailures(testing.allocator, pairAndFree, .{});
        }

        test "should copy a name" {
            try testing.expectEqualStrings("a", try copy(std.heap.page_allocator, "a"));
        }
    """,
}


def test_should_check_leaks_and_error_paths_when_zig_build_runs_the_tests(repo):
    support.require("zig")
    # On first use Zig compiles its own build system, which takes minutes if it is optimized.
    run = repo.change(BASE, HEAD).check(env={"ZIG_DEBUG_CMD": "1"})

    by_operator = {mutant["operator"]: mutant for mutant in run.report["mutants"]}
    assert by_operator["drop-errdefer"]["killed_by"].endswith("::should free the first when the second fails")
    assert by_operator["drop-orelse"]["killed_by"].endswith("::should fall back when no width is wanted")
    assert {row["unit"] for row in run.report["ledger"]} == {"width", "pair", "copy"}
    assert run.rows("branch", "orelse") == {"tested"}

    assert run.parent("fall back") == {"failed"}
    assert run.parent("keep a wanted") == {"passed"}, "though the test before it takes the process down"
    assert run.parent("free the first") == run.parent("copy a name") == {"missing-symbol"}

    assert run.item("leaks") == "fail"
    unmeasured = [note.split()[2] for note in run.report["notes"] if "was not measured" in note]
    assert unmeasured == ["copy"], "an earlier test used the testing allocator, but this call does not"
    assert {f["subject"] for f in run.found("leak-unchecked")} == {"copy", "src/shop/label.zig::should copy a name"}


def test_should_probe_every_kind_of_arm_when_zig_test_runs_a_lone_file(repo):
    support.require("zig")
    code = """
        const std = @import("std");

        fn rate(zone: u8, rush: ?u8) error{Far}!u8 {
            var total: u8 = if (zone == 0) 1 else 2;
            if (rush) |extra| total += extra;
            if (zone == 7) {
                total = 9;
            } else if (zone == 8) return error.Far;
            switch (zone) {
                0 => total = 3,
                else => {},
            }
            return total;
        }

        test "should rate the home zone" {
            try std.testing.expectEqual(3, rate(0, null) catch 0);
        }

        test "should refuse a far zone" {
            try std.testing.expectError(error.Far, rate(8, 1));
        }
    """
    run = repo.change({}, {"till/rate.zig": code}).check("--only", "ledger")

    ran = {row["label"]: [name.split()[1] for name in row["tests"]] for row in run.report["ledger"]}
    assert ran == {
        "rate": ["rate", "refuse"],
        "if zone == 0: true arm": ["rate"],
        "if zone == 0: false arm": ["refuse"],
        "if rush: true arm": ["refuse"],
        "if rush: false arm": ["rate"],
        "if zone == 7: true arm": [],
        "if zone == 7: false arm": ["rate", "refuse"],
        "if zone == 8: true arm": ["refuse"],
        "if zone == 8: false arm": ["rate"],
        "return error.Far": ["refuse"],
        "case 0": ["rate"],
        "case else": [],
    }


NAMES = """
    const std = @import("std");
    const gpa = std.testing.allocator;

    pub const Names = struct {
        allocator: std.mem.Allocator,
        seen: std.ArrayList(u8) = .empty,

        pub fn lookUp(self: *Names, name: []const u8) !usize {
            try self.seen.appendSlice(self.allocator, name);
            return name.len;
        }

        pub fn append(self: *Names, name: []const u8) !void {
            try self.seen.appendSlice(self.allocator, name);
        }
    };

    pub fn copy(allocator: std.mem.Allocator, name: []const u8) ![]u8 {
        const count: usize = @as(u64, name.len);
        return allocator.dupe(u8, name[0..count]);
    }

    pub fn pad(allocator: std.mem.Allocator) ![]u8 {
        return allocator.alloc(u8, 1);
    }

    test "should pad with another allocator" {
        const padding = try pad(std.heap.smp_allocator); // which counts nothing
        defer std.heap.smp_allocator.free(padding);
        try std.testing.expectEqual(1, padding.len);
    }

    test "should copy and look up a name" {
        var names = Names{ .allocator = gpa };
        defer names.seen.deinit(gpa);
        const own = try copy(gpa, "ann");
        defer gpa.free(own);
        try names.append(own);
        try std.testing.expectEqual(3, try names.lookUp(own));
    }
"""


def test_should_find_growth_and_a_broken_target_when_the_tests_pass_here(repo):
    support.require("zig")
    job = "run: zig test -target ${{ matrix.target }} names.zig\ntarget: [x86-linux, aarch64-linux-musl]\n"
    run = repo.change({".github/workflows/ci.yml": job}, {"names.zig": NAMES}).check("--only", "checklist")

    assert [f["subject"] for f in run.found("leak-unchecked") if "holds more" in f["message"]] == ["Names.lookUp"]
    assert [note.split()[2] for note in run.report["notes"] if "was not measured" in note] == ["pad"]
    (failure,) = run.report["suite"]["failures"]
    assert (run.exit, failure["test"], failure["line"]) == (1, "compiling for x86-linux", 19)


@pytest.mark.parametrize(("on_the_parent", "gaps", "notes"), [("", 1, 0), ("no library", 0, 1)])
def test_should_not_pass_a_target_when_its_build_fails_with_no_error_of_the_compilers(on_the_parent, gaps, notes):
    def build(overlay, target):
        return ToolRun(fault=on_the_parent if overlay else "no library")

    found = check_targets(["x86-linux"], {"a.zig": None}, build)
    assert (len(found.gaps), len(found.notes), found.suite.failed) == (gaps, notes, 0)
