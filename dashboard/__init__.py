"""queuelens: quota, NUMA zones and the true cause of each pending job."""
