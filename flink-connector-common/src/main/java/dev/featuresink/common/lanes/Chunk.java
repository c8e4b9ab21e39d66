package dev.featuresink.common.lanes;

import java.util.List;
import org.apache.flink.table.data.RowData;

/**
 * A few rows of one lane, which are emitted at once, and what holds after them. A chunk without
 * rows only brings the news.
 *
 * @param found what the lane's last {@link LaneTable#look} gave
 * @param earliestLeft no row that the lane has found and not yet emitted is earlier
 * @param idle whether the table has been quiet for the job's idle timeout
 */
record Chunk(List<RowData> rows, Lane after, long found, long earliestLeft, boolean idle) {}
