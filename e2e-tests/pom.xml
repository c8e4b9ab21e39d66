<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.featuresink</groupId>
    <artifactId>featuresink-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>e2e-tests</artifactId>
  <description>Tests against real clusters, servers and outside readers.</description>

  <dependencies>
    <dependency>
      <groupId>dev.featuresink</groupId>
      <artifactId>flink-connector-lance</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
