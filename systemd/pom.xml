<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.cglet</groupId>
    <artifactId>cglet-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>cglet-systemd</artifactId>
  <packaging>pom</packaging>
  <description>The service unit, default configuration and packages.</description>

  <dependencies>
    <dependency>
      <groupId>io.cglet</groupId>
      <artifactId>cglet-cli</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
